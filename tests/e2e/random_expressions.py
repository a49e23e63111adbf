"""Random, well-typed expressions over the table of expression_oracle.py."""

# A form's <kind> is filled with an expression of that kind. What can fail stands in try(), and no divisor is zero.
LEAVES = {
    "whole": ["k", "i", "b", "0", "1", "(-3)", "7", "100000", "5000000000"],
    "small": ["k", "0", "1", "2", "(-2)", "5"],
    "exact": ["p", "q", "n", "w", "k", "i", "1.5", "0.25", "(-10.125)"],
    "real": ["d", "d", "1e0", "2.5e0", "cast(f as double)"],
    "bool": ["o", "o", "true", "false", "cast(null as bool)"],
    "text": ["s", "s", "t", "r.os", "'a'", "' '", "'é'", "'a text of some length'"],
    "date": ["dt", "dt", "date '2024-02-29'"],
    "moment": ["ts", "ts", "timestamp '1999-12-31 23:59:59.5'"],
    "list": ["l", "m", "[1, 2]"],
}
FORMS = {
    "whole": """try(<whole> + <whole>) ; try(<whole> - <whole>) ; try(<whole> * <whole>) ; try(abs(<whole>))
        try(<whole> // nullif(<whole>, 0)) ; try(<whole> % nullif(<whole>, 0)) ; length(<text>) ; year(<date>)
        strpos(<text>, <text>) ; (<date> - <date>) ; try_cast(<exact> as bigint) ; try_cast(<real> as int)
        hour(<moment>) ; (<list>)[<small>] ; len(<list>) ; date_diff('month', <date>, <date>)""",
    "small": "(<small> % 3) ; (-<small>)",
    "exact": """try(<exact> + <exact>) ; try(<exact> - <exact>) ; try(<exact> * q) ; try(<exact> * k) ; try(-<exact>)
        try(round(<exact>, 1)) ; try_cast(<exact> as decimal(12,3)) ; try_cast(<whole> as decimal(20,2))
        try_cast(<real> as decimal(9,2))""",
    "real": """(<real> + <real>) ; (<real> * <exact>) ; (<whole> / nullif(<real>, 0)) ; round(<real>, <small>)
        floor(<real>) ; sqrt(abs(<real>)) ; epoch(<moment>)""",
    "bool": """(<bool> and <bool>) ; (<bool> or <bool>) ; (not <bool>) ; (<whole> < <whole>) ; (<exact> >= <exact>)
        (<real> > <exact>) ; (<text> = <text>) ; (<text> <= <text>) ; (<date> < <moment>) ; (<text> like '%a_%')
        (<whole> in (<whole>, 1, <small>)) ; (<exact> between <small> and <exact>) ; (<text> is null)
        (<whole> is distinct from <small>) ; list_contains(<list>, <small>) ; regexp_matches(<text>, '[a-c] ?')""",
    "text": """(<text> || <text>) ; lower(<text>) ; upper(<text>) ; trim(<text>) ; left(<text>, <small>)
        substr(<text>, abs(<small>), 4) ; replace(<text>, <text>, '_') ; concat(<text>, <whole>) ; cast(<date> as text)
        split_part(<text>, ' ', <small>) ; strftime(<moment>, '%d %b %y %H') ; md5(<text>)""",
    "date": "(<date> + <small>) ; cast(<moment> as date) ; last_day(<date>)",
    "moment": "(<moment> + to_months(<small>)) ; (<date> - to_hours(<small>)) ; date_trunc('week', <moment>)",
    "list": "list_sort(<list>) ; list_append(<list>, <small>) ; (<list>)[<small>:4]",
}
# For every kind, with <> for that kind.
CHOICES = "case when <bool> then <> else <> end ; case when <bool> then <> when <bool> then <> end ; coalesce(<>, <>)"
CHOICES += " ; nullif(<>, <>) ; greatest(<>, <>)"


def split_examples(text):
    return [sql.strip() for line in text.splitlines() for sql in line.split(" ; ") if sql.strip()]


def random_expression(rng, kind=None, depth=3):
    kind = kind or rng.choice(list(FORMS))
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(LEAVES[kind])
    form = rng.choice(split_examples(CHOICES.replace("<>", f"<{kind}>") if rng.random() < 0.2 else FORMS[kind]))
    while holes := [name for name in FORMS if f"<{name}>" in form]:
        form = form.replace(f"<{holes[0]}>", random_expression(rng, holes[0], depth - 1), 1)
    return form
