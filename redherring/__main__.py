from redherring.cli.main import main

main()
