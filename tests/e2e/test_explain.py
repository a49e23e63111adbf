"""What the optimiser chooses and learns, as `explain` shows it."""

import json

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

ROWS = 20_000


@pytest.fixture
def data(sluice):
    sluice.write(
        "facts.csv", "id,k,x,s\n" + "".join(f"{i},{i % 100},{i * 7919 % 1000},word {i}\n" for i in range(ROWS))
    )
    sluice.write("kinds.csv", "k,kind\n" + "".join(f"{k},kind {k % 20}\n" for k in range(100)))
    return sluice


def workflow(steps, read="facts.csv", **datasets):
    result = {"read": read, "steps": steps, "write": "out.csv"}
    return {"datasets": {"kinds": {"read": "kinds.csv"}, **datasets, "result": result}}


def explain(sluice, content, *options):
    done = sluice.command("explain", sluice.write("job.yaml", content), "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def order(plan):
    return [activity["step"] for activity in plan["optimized"]]


def kinds(plan):
    return {transition["kind"] for transition in plan["transitions"]}


def activity(plan, step):
    (found,) = (activity for activity in plan["optimized"] if activity["step"] == step)
    return found


DIGEST = {"derive": {"digest": "md5(s)"}}
RARE = {"filter": "x < 10"}


def test_a_filter_moves_before_work_that_it_does_not_need(data):
    plan = explain(data, workflow([DIGEST, RARE]))
    assert order(plan) == ["read", "filter", "derive", "write"]
    assert kinds(plan) == {"SWA"}
    assert plan["cost"] < plan["cost_as_written"] / 3
    assert plan["groups"] == [[1, 2]]
    assert explain(data, workflow([DIGEST, RARE]), "--optimizer", "off")["transitions"] == []


def test_together_keeps_steps_in_order_and_moves_them_as_one(data):
    plan = explain(data, workflow([{"derive": {"other": "sha256(s)"}}, {"together": [DIGEST, RARE]}]))
    assert [activity["text"] for activity in plan["optimized"]][1:4] == [
        "digest = md5(s)",
        "x < 10",
        "other = sha256(s)",
    ]
    assert kinds(plan) == {"MER", "SWA", "SPL"}


def test_ordering_does_not_get_stuck_where_greedy_swaps_do(data):
    steps = [
        {"filter": "md5(s) < '8'"},
        {"derive": {"digest": "md5(s || 'x')"}},
        {"filter": "digest < '02'"},
    ]
    costs = {
        mode: explain(data, workflow(steps), "--optimizer", mode)["cost"]
        for mode in ("greedy", "heuristic", "exhaustive")
    }
    assert costs["heuristic"] == pytest.approx(costs["exhaustive"])
    assert costs["heuristic"] < costs["greedy"] * 0.9


def test_a_filter_moves_onto_the_side_of_a_join_that_owns_its_column(data):
    plan = explain(data, workflow([{"join": {"with": "kinds", "on": ["k"]}}, {"filter": "kind = 'kind 3'"}]))
    assert activity(plan, "filter")["id"] == activity(plan, "join")["inputs"][1]
    assert "DIS" in kinds(plan)


def test_the_smaller_input_becomes_the_build_side(data):
    plan = explain(data, workflow([{"join": {"with": "facts", "on": ["k"]}}], "kinds.csv", facts={"read": "facts.csv"}))
    assert "kinds.csv" in plan["optimized"][activity(plan, "join")["inputs"][1]]["text"]


def test_work_on_both_inputs_of_a_union_is_done_once_after_rows_are_dropped(data):
    data.write("more.csv", data.read("facts.csv").replace("word", "term"))
    more = {"read": "more.csv", "steps": [DIGEST]}
    plan = explain(data, workflow([DIGEST, {"union": "more"}, {"dedupe": {"key": ["k"]}}], more=more))
    assert order(plan) == ["read", "read", "union", "dedupe", "derive", "write"]
    assert "FAC" in kinds(plan)


def test_repeated_work_is_merged(data):
    again = {"read": "facts.csv", "steps": [DIGEST, {"derive": {"twin": "md5(s)"}}], "write": "again.csv"}
    content = workflow([DIGEST], again=again)
    assert sorted(order(explain(data, content))) == ["derive", "read", "write", "write"]
    assert data.run(content)["rows_read"] == ROWS
    assert (
        data.read("again.csv").splitlines()[1]
        == data.read("out.csv").splitlines()[1] + data.read("out.csv").splitlines()[1][-33:]
    )


def test_real_counts_correct_the_estimates_until_the_source_changes(data):
    content = workflow([{"filter": "id >= 19000"}, {"filter": "length(s) > 9"}])
    sampled = explain(data, content)["optimized"][-1]["rows"]
    assert sampled != pytest.approx(1000, rel=0.1)
    data.run(content)
    assert explain(data, content)["optimized"][-1]["rows"] == pytest.approx(1000)
    data.write("facts.csv", data.read("facts.csv"))
    assert explain(data, content)["optimized"][-1]["rows"] == pytest.approx(sampled)


def test_the_ends_of_a_range_are_judged_together(data):
    plan = explain(data, workflow([{"filter": "id between 5000 and 5999"}]))
    assert plan["optimized"][-1]["rows"] == pytest.approx(1000, rel=0.1)


def test_a_semi_join_moves_onto_the_input_that_it_sifts(data):
    data.write("few.csv", "kind\nkind 3\n")
    steps = [{"join": {"with": "kinds", "on": ["k"]}}, {"join": {"with": "few", "on": ["kind"], "how": "semi"}}]
    plan = explain(data, workflow(steps, few={"read": "few.csv"}), "--analyze")
    assert [each["real_rows"] for each in plan["optimized"] if each["step"] == "join"] == [5, ROWS // 20]


@pytest.mark.parametrize("mode", ["heuristic", "exhaustive"])
def test_a_semi_join_stays_out_of_the_join_that_it_consults(data, mode):
    both = {"read": "facts.csv", "steps": [{"join": {"with": "kinds", "on": ["k"]}}]}
    result = {"from": "kinds", "steps": [{"join": {"with": "both", "on": ["k"], "how": "semi"}}], "write": "out.csv"}
    content = {"datasets": {"kinds": {"read": "kinds.csv"}, "both": both, "result": result}}
    assert data.run(content, "--optimizer", mode)["targets"] == {"result": 100}


@pytest.mark.parametrize(
    ("before", "how", "skipped"),
    [([], "inner", 18), ([], "semi", 18), ([], "left", 0), ([], "anti", 0), ([{"check": "x >= 0"}], "inner", 0)],
)
def test_the_keys_of_a_join_skip_row_groups(data, before, how, skipped):
    pq.write_table(pyarrow.csv.read_csv(data.folder / "facts.csv"), data.folder / "facts.parquet", row_group_size=1000)
    data.write("some.csv", "id\n4999\n5000\n")
    steps = [*before, {"join": {"with": "some", "on": ["id"], "how": how}}]
    summary = data.run(workflow(steps, "facts.parquet", some={"read": "some.csv"}))
    assert summary["counters"].get("row groups skipped by their statistics", 0) == skipped
    assert summary["targets"] == {"result": {"left": ROWS, "anti": ROWS - 2}.get(how, 2)}


@pytest.mark.parametrize(("how", "rows"), [("left", 5), ("semi", 1), ("anti", 2)])
def test_a_large_second_input_is_sifted_by_the_keys_of_a_small_first(sluice, how, rows):
    sluice.write("few.csv", "k,name\n7,a\n-1,b\n,c\n")
    sluice.write("many.csv", "k,n\n" + "".join(f"{n % 100_000},{n}\n" for n in range(300_000)) + ",0\n")
    steps = [{"join": {"with": "many", "on": ["k"], "how": how}}]
    content = {"datasets": {"many": {"read": "many.csv"}, "few": {"read": "few.csv", "steps": steps, "write": "o.csv"}}}
    plan = explain(sluice, content, "--analyze")
    assert "the keys of the other input" in json.dumps(plan["stages"])
    assert activity(plan, "join")["real_rows"] == rows
    sluice.run(content)
    matched = {"left": ["7,a,7", "7,a,100007", "7,a,200007", "-1,b,", ",c,"], "semi": ["7,a"], "anti": ["-1,b", ",c"]}
    assert sluice.read("o.csv").splitlines()[1:] == matched[how]


def test_analyze_counts_real_rows_and_publishes_nothing(data):
    plan = explain(data, workflow([DIGEST, RARE]), "--analyze")
    assert [activity["real_rows"] for activity in plan["optimized"]] == [ROWS, 200, 200, 200]
    assert sorted(path.name for path in data.folder.iterdir()) == [".state", "facts.csv", "job.yaml", "kinds.csv"]


def test_the_text_and_the_drawing_show_both_plans(data):
    path = data.write("job.yaml", workflow([DIGEST, {"filter": "s <> 'say \"hi\"' and x < 10"}]))
    text = data.command("explain", path).stdout
    assert all(words in text for words in ("As written", "SWA  filter x < 10", "As optimised", "Groups", "Stages"))
    drawing = data.command("explain", path, "--dot").stdout
    assert drawing.startswith("digraph")
    assert drawing.count('say \\"hi\\"') == 2
