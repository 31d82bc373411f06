"""An eyeglass-frame attack on a face classifier. Needs the `face` extra."""
