"""XML records and HTML tables."""

import csv
import json
import os
from xml.etree import ElementTree

import pytest
from harness import public_data


def refusal(sluice, read):
    done = sluice.command("run", sluice.write("job.yaml", {"datasets": {"a": {"read": read, "write": "out.csv"}}}))
    assert done.returncode in (1, 2), done.stderr
    return done.stderr


def test_attributes_and_children_become_columns(sluice):
    sluice.write(
        "in.xml",
        """<?xml version="1.0"?><!DOCTYPE shop SYSTEM "absent.dtd" [<!ENTITY co "Acme &amp; Co">]>
        <shop xmlns="urn:shop" xmlns:m="urn:media" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
          <made>today</made>
          <item id="007" by="&co; &lt;1&gt; &amp; &#233;">
            <name>
              &co;<![CDATA[ <b>]]>
            </name>
            <m:name>clip</m:name><price currency="EUR">1.50</price>
            <size><w>1</w><h>2</h></size><tag>a</tag><part n="1">x</part><tag>b</tag><part n="2"/>
          </item>
          <!-- <item id="9"/> -->
          <item id="8"><price xsi:nil="true"/><tag>c</tag></item>
        </shop>""",
    )
    first = {"id": "007", "by": "Acme & Co <1> & é", "name": "Acme & Co <b>", "m_name": "clip", "price": 1.5}
    first |= {"price_currency": "EUR", "size": {"w": 1, "h": 2}, "tag": ["a", "b"]}
    first |= {"part": [{"n": 1, "text": "x"}, {"n": 2, "text": None}]}
    assert sluice.records("in.xml") == [first, dict.fromkeys(first) | {"id": "8", "tag": ["c"]}]


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_xml_is_read_in_its_declared_encoding(sluice, encoding):
    sluice.write("in.xml", f'<?xml version="1.0" encoding="{encoding}"?><r><i><n>Zoë</n></i></r>'.encode(encoding))
    assert sluice.csv("in.xml") == "n\nZoë\n"
    assert sluice.csv({"path": "in.xml", "encoding": encoding}) == "n\nZoë\n"


def test_xml_takes_the_options_of_csv(sluice):
    sluice.write("in.xml", "<r><i><n>1.234,5</n><d>01.02.2025</d><t>a</t></i><i><n>n/a</n></i></r>")
    read = {"path": "in.xml", "decimal": ",", "date_format": "%d.%m.%Y", "nulls": ["n/a"], "columns": {"t": "text[]"}}
    assert sluice.records(read) == [{"n": 1234.5, "d": "2025-02-01", "t": ["a"]}, {"n": None, "d": None, "t": None}]


def test_the_record_is_chosen_only_when_obvious(sluice):
    sluice.write("in.xml", '<r><a n="1"/><a n="2"/><list><b n="3"/><b n="4"/></list></r>')
    assert "/r/a, /r/list/b" in refusal(sluice, "in.xml")
    assert "did you mean 'list'" in refusal(sluice, {"path": "in.xml", "record": "lists"})
    assert sluice.csv({"path": "in.xml", "record": "list/b"}) == "n\n3\n4\n"


def test_a_file_with_another_root_is_not_passed_over(sluice):
    sluice.write("a.xml", '<r><i n="1"/><i n="2"/></r>')
    sluice.write("b.xml", '<other><i n="3"/></other>')
    assert "b.xml line 1: the root is 'other'" in refusal(sluice, "*.xml")
    assert sluice.csv({"path": "*.xml", "record": "i"}) == "n\n1\n2\n3\n"


def test_late_changes_in_xml_widen_the_schema(sluice):
    late = "<i k='x'><n>2.5</n><t>b</t><t>c</t></i>"
    sluice.write("in.xml", "<r>" + "<i><n>1</n><t>a</t></i>\n" * 60_000 + late + "</r>")
    assert sluice.records("in.xml", [{"filter": "n > 1"}]) == [{"n": 2.5, "t": ["b", "c"], "k": "x"}]


@pytest.mark.parametrize("before", [3, 80_000])
def test_a_bad_xml_value_is_rejected_with_its_line(sluice, before):
    bad = '<i\nk="1"><n>many</n></i>'
    sluice.write("in.xml", "<r>\n" + "<i><n>1</n></i>\n" * before + bad + "</r>")
    job = {"read": "in.xml", "steps": [{"aggregate": {"values": {"total": "sum(n)"}}}], "write": "out.csv"}
    sluice.run({"datasets": {"a": job}, "rejects": {"write": "bad.jsonl", "max": 1}})
    reject = json.loads(sluice.read("bad.jsonl"))
    assert sluice.read("out.csv") == f"total\n{before}\n"
    assert (reject["line"], reject["column"], reject["raw"]) == (before + 2, "n", bad)


LAUGHS = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<r>\n<i>1</i>\n<i>2</r>", "line 3"),
        ("<r><i>1</i><i>2</i>", "broken XML"),
        (b"<r><i>Zo\xeb and</i></r>", "encoding"),
        ("<i>" * 5000, "200 levels"),
        (f'<!DOCTYPE r [<!ENTITY e0 "lol">{LAUGHS}]><r><i>&e10;</i></r>', "amplification"),
        (f'<!DOCTYPE r [<!ENTITY e0 "lol">{LAUGHS}]><r><i a="&e10;"/></r>', "amplification"),
    ],
    ids=["mismatch", "cut", "bytes", "deep", "entities", "entities-in-attribute"],
)
def test_broken_xml_is_refused(sluice, text, words):
    sluice.write("in.xml", text)
    assert words in refusal(sluice, {"path": "in.xml", "record": "i"})


@pytest.mark.parametrize(
    ("doctype", "item", "is_read"),
    [
        ('[<!ENTITY x SYSTEM "{canary}">]', "<i>&x;</i>", False),
        ('[<!ENTITY x SYSTEM "{canary}"><!ENTITY y "a&x;">]', "<i>&y;</i>", False),
        ('[<!ENTITY x SYSTEM "{canary}">]', '<i a="&x;"/>', False),
        ('[<!ENTITY x SYSTEM "{canary}">]', "<i>1</i>&x;", False),
        ('SYSTEM "{canary}"', '<i a="&x;"/>', False),
        ('SYSTEM "{canary}"', "<i>&x;</i>", False),
        ('SYSTEM "{canary}"', "<i>1</i>", True),
        ('[<!ENTITY % p SYSTEM "{canary}">%p;]', "<i>1</i>", True),
    ],
)
def test_nothing_outside_the_xml_file_is_opened(sluice, doctype, item, is_read):
    # Opening a pipe that nobody writes to never returns, so the run would time out.
    canary = sluice.folder / "canary"
    os.mkfifo(canary)
    sluice.write("in.xml", f"<!DOCTYPE r {doctype.format(canary=canary)}><r><i>0</i>{item}</r>")
    job = {"datasets": {"a": {"read": {"path": "in.xml", "record": "i"}, "write": "out.csv"}}}
    done = sluice.command("run", sluice.write("job.yaml", job), timeout=30)
    if is_read:
        assert sluice.read("out.csv") == "text\n0\n1\n"
    else:
        assert done.returncode != 0
        assert "entity" in done.stderr


@pytest.mark.parametrize(("name", "record"), [("current", "CcyNtry"), ("historic", "HstrcCcyNtry")])
def test_iso_4217(sluice, name, record):
    path = public_data("xml") / f"iso4217_{name}.xml"
    columns = ["CtryNm", "CcyNm", "Ccy", "CcyNbr"]
    expected = [{key: entry.findtext(key) or None for key in columns} for entry in ElementTree.parse(path).iter(record)]
    assert sluice.records(str(path), [{"select": columns}]) == expected


def test_service_providers(sluice):
    path = public_data("xml") / "serviceproviders.xml"
    root = ElementTree.parse(path).getroot()
    assert [(row["code"], len(row["provider"] or [])) for row in sluice.records(str(path))] == [
        (country.get("code"), len(country.findall("provider"))) for country in root
    ]
    access_points = sluice.records({"path": str(path), "record": "apn"})
    assert [(row["value"], row["dns"] or []) for row in access_points] == [
        (apn.get("value") or None, [dns.text for dns in apn.findall("dns")]) for apn in root.iter("apn")
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            "<caption>T</caption><tr><th rowspan=2>city<th colspan=2>sales<tr><th>Q1<th>Q2"
            "<tr><td rowspan=2>Oslo<td>1<td>2<tr><td colspan=2>3<tr><td>Rome",
            "city,sales Q1,sales Q2\nOslo,1,2\nOslo,3,3\nRome,,\n",
        ),
        (
            "<THEAD><TD>a<TD>a<TD></THEAD><tfoot><tr><td>sum<td>9<td>9<tbody><tr><th>x<td>1<td>&nbsp;<tr><td><td>",
            "a,a_1,column2\nx,1,\nsum,9,9\n",
        ),
        (
            "<tr><th>a<tr><td> 1&lt;2 &eacute;<br>\n<b>b</b>old<script>x='<td>'</script><!-- <td> -->",
            "a\n1<2 é bold\n",
        ),
        ("<tr><th>a<th>b<tr><td><table><tr><td>x<td>y</table><td>007", "a,b\nx y,007\n"),
        ("<tr><td colspan=100>Title<tr><td>a<td>b<tr><td>1<td>2", "a,b\n1,2\n"),
        ("<tr><td>a<td>1<tr><td>b<td>2", "column0,column1\na,1\nb,2\n"),
        ("<tr><th>a<th>b", "a,b\n"),
    ],
    ids=["spans", "sections", "text", "nested", "title", "no-header", "no-rows"],
)
def test_html_tables(sluice, table, expected):
    sluice.write("in.html", f"<p>Before<table>{table}</table>after")
    assert sluice.csv({"path": "in.html", "table": 1}) == expected


def test_a_table_is_chosen_by_number_or_id(sluice):
    sluice.write("in.html", "<table><tr><th>a<tr><td>1</table><table id=rates><tr><th>b<tr><td>2</table>")
    assert sluice.csv({"path": "in.html", "table": 2}) == sluice.csv({"path": "in.html", "table": "rates"}) == "b\n2\n"
    assert "2 (id 'rates'" in refusal(sluice, "in.html")


def test_html_encodings(sluice):
    table = "<table><tr><th>a<tr><td>Zoë €</table>"
    sluice.write("meta.html", f"<meta charset=iso-8859-1>{table}".encode("cp1252"))
    sluice.write("bare.html", table.encode("cp1252"))
    assert sluice.csv("meta.html") == sluice.csv({"path": "bare.html", "encoding": "windows-1252"}) == "a\nZoë €\n"
    assert "encoding" in refusal(sluice, "bare.html")


def test_a_bad_html_value_is_reported_by_its_line(sluice):
    sluice.write("in.html", "<table>\n<tr><th>n\n<tr><td>1\n<tr><td>x\n</table>")
    message = refusal(sluice, {"path": "in.html", "columns": {"n": "int"}})
    assert "line 4" in message or "in.html:4" in message


def test_public_pages(sluice):
    folder = public_data("html")
    with (folder / "fdic_banklist_2013.csv").open() as file:
        certificates = [int(row["CERT"]) for row in csv.DictReader(file)]
    assert [row["CERT"] for row in sluice.records(str(folder / "fdic_banklist_2013.html"))] == certificates
    assert len(sluice.records(str(folder / "fdic_failed_bank_list.html"))) == 547
    water = sluice.records(str(folder / "usda_nutrients.html"))[1]
    assert list(water.items())[:3] == [("Nutrient", "Water"), ("Unit", "g"), ("Value per 100.0g", "51.70")]
    assert sluice.csv(str(folder / "chinese_utf-16.html")) == sluice.csv(str(folder / "chinese_utf-8.html"))
    assert sluice.records({"path": str(folder / "letz_latin1.html"), "encoding": "latin1"})[0]["0"] == "Gét"
