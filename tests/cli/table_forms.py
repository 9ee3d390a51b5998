"""One table in the many forms in which people save it."""

import csv
import datetime
import io
import random
from decimal import Decimal
from pathlib import Path

_random = random.Random(1)
DAYS = [datetime.date(2023, 12, 5) + datetime.timedelta(days) for days in range(48)]
VALUES = [f"{_random.gauss(1500 if k // 12 % 2 else -200, 300):.2f}" for k in range(48)]
VALUES[20] = ""
KINDS = {
    "hmm": ("--states", 2, "--restarts", 1),
    "mixture": ("--components", 2, "--restarts", 1),
    "switching": ("--states", 2, "--lags", 0, "--restarts", 1),
    "arima": ("--order", "1,0,0"),
    "lds": ("--structure", "local-level"),
}


def table(separator=",", number=str, day=str, names=("date", "flow"), missing="", end="\n"):
    out = io.StringIO()
    rows = [[day(d), number(v) if v else missing] for d, v in zip(DAYS, VALUES, strict=True)]
    csv.writer(out, delimiter=separator, lineterminator=end).writerows([names, *rows])
    return out.getvalue()


def grouped(value, group=",", point="."):
    return f"{Decimal(value):,}".translate({ord(","): group, ord("."): point})


def with_line(text, at, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


def dated(form):
    return table(day=lambda day: day.strftime(form))


def newest_first(text):
    header, *rows = text.splitlines(keepends=True)
    return header + "".join(reversed(rows))


CLEAN = table()
FORMS = {
    "semicolons": table(";"),
    "tabs": table("\t"),
    "spaces": table(" ", missing="NA"),
    "aligned": "".join(f"  {a:<14}{b or 'NA':>9}\n" for a, b in csv.reader(io.StringIO(CLEAN))),
    "spaces after commas": CLEAN.replace(",", ", "),
    "Excel's separator line": "sep=;\n" + table(";"),
    "every cell quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "decimal commas": table(";", lambda v: v.replace(".", ",")),
    "quoted decimal commas": table(",", lambda v: v.replace(".", ",")),
    "thousands commas": table(",", grouped),
    "thousands points": table(";", lambda v: grouped(v, ".", ",")),
    "thousands spaces": table("\t", lambda v: grouped(v, "\u202f", ",")),
    "percent signs": table(",", lambda v: grouped(Decimal(v) * 100) + "%"),
    "accounts": table(",", lambda v: f"(${v[1:]})" if v[0] == "-" else f"${grouped(v)}"),
    "typographic minus": table(",", lambda v: v.replace("-", "\u2212")),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + with_line(with_line(CLEAN, 9, ",\n"), 5, "  \n") + "\n,\n,\n",
    "comments": '# 5" gauge, site 3\n' + with_line(CLEAN, 7, "#2023-12-10,5\n") + "# the end",
    "title": "River flow, weekly report, 2024\n\n" + CLEAN,
    "title over spaces": "Flow of the river\n" + table(" ", missing="NA"),
    "one column that a semicolon ends": "flow;\n"
    + "".join(f"{v.replace('.', ',') or 'NA'};\n" for v in VALUES),
    "padded title": "River flow,\n,\n" + CLEAN,
    "export details": "Station,Weir\nExported,2024-02-01\n\n" + CLEAN,
    "header as a comment": "# " + CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "spaces and capitals in names": table(names=(" Date ", " FLOW ")),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "one column": "flow\n" + "".join(f"{v or 'NA'}\n" for v in VALUES),
    "one column of decimal commas": "flow\n"
    + "".join(f"{v.replace('.', ',') or 'NA'}\n" for v in VALUES),
    "R's row names": '"flow"\n' + "".join(f'"{k + 1}" {v or "NA"}\n' for k, v in enumerate(VALUES)),
    **{f"missing as {m}": table(missing=m) for m in ("NA", "n/a", "NaN", "#N/A", "NULL", "-", "?")},
    **{
        f"dates as {form}": dated(form)
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y")
    },
    "times": dated("%Y-%m-%dT09:30:00Z"),
}


WORDS = ["café au lait", "дождь", "雨", "дождь", "雨", "雨", "café au lait", "雨"] * 3
SKY = "ciel é\n" + "".join(f"{word}\n" for word in WORDS)


def save(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def answers(rows):
    """The columns that a command added to the table's own."""
    own = {"date", "flow", "1", "2", ""}
    return [[v for k, v in row.items() if k.lower() not in own] for row in rows]


def results(program, kind, path, *options, model="clean.json"):
    fit = program.json("fit", kind, path, *KINDS[kind], *options)
    score = program.json("score", model, path, *options)
    steps = program.rows("predict" if kind == "arima" else "decode", model, path, *options)
    return fit["log_likelihood"], score["log_likelihood"], score["rows"], answers(steps)


def clean_results(program, kind):
    program.run("fit", kind, save("clean.csv", CLEAN), *KINDS[kind], "-o", "clean.json")
    return results(program, kind, "clean.csv")
