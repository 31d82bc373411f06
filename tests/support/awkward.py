"""Edge-case texts for readers, tokenizers, attacks and reports."""

OVERLONG = "the plot wanders and the cast sleeps . " * 110 + "what a waste ."
BLANK = ["", " \t "]
TEXTS = [
    "dull",
    "???",
    "N/A",
    "NA",
    "null",
    "0042",
    "good good good , but the the end drags",
    "'WHY' ISN'T  it,well-lit!",
    "Grеat ¥ dеal × 👩🏾‍🍳 crème brûlée",
    "we saw [MASK] , <mask> , [SEP] and [PAD] on the menu",
    "line one is slow\nline two\tis slower",
    "   padded on both sides , and fun   ",
    "=SUM(A1:A9) says it all",
    "<i>loud</i> & <script>document.title='owned'</script> [bold red]but[/] \x1b[2J flat",
    "worth ${oc.env:USER} and 50% \\input{more}",
    "这部电影很好看",
    *BLANK,
    OVERLONG,
]
