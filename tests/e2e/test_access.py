"""Users, levels and grants on a real master."""

import contextlib
import itertools
import json
import sqlite3

import pytest
from cluster import Cluster
from harness import PROGRAM, Sluice

# The view `staff` hides the board's rows, and the columns pay and note. No user may ever be told these words.
STAFF = (
    "name,team,pay,code,note\n"
    "ana,shop,111111,1,hush-a\nhush-boss,board,999999,hush-code,hush-b\nbo,shop,222222,x2,hush-c\n"
)
HIDDEN = ["hush", "111111", "222222", "999999", "board", "staff.csv", "pay", "note"]
VIEWS = {
    "staff": {
        "level": 1,
        "parameters": {"team": "shop", "least": "0"},
        "read": "staff.csv",
        "steps": [
            {"filter": "team <> 'board' and team = '${team}' and length(name) > ${least}"},
            {"sort": ["pay", "note"]},
            {"select": ["name", "code"]},
        ],
    },
    "staff_wages": {"level": 2, "read": "staff.csv"},
    "headcount": {"level": 0, "view": "staff_wages", "steps": [{"aggregate": {"values": {"heads": "count(*)"}}}]},
    "failing": {"read": "staff.csv", "steps": [{"check": "pay < 500000"}, {"select": ["name"]}]},
    "repeating": {
        "datasets": {
            "all": {"read": "staff.csv", "steps": [{"derive": {"key": "'hush-key'"}}]},
            "joined": {"from": "all", "steps": [{"select": ["key"]}, {"lookup": {"with": "all", "on": ["key"]}}]},
        }
    },
}


class Site:
    """A master with a worker, the views above, and a user `ana` of level 1."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.files = Sluice(cluster.folder)
        self.numbers = itertools.count()
        self.keys = {role: cluster.state / f"{role}.key" for role in ("admin", "worker")}

    def tell(self, who, *words):
        return self.cluster.command(*words, key=self.keys.get(who, self.cluster.folder / f"{who}.key"))

    def succeed(self, who, *words):
        done = self.tell(who, *words)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout

    def name(self):
        return f"n{next(self.numbers)}"

    def workflow(self, dataset, **top):
        return self.files.write("job.yaml", {"datasets": {"result": {"write": "ana/out.csv"} | dataset}} | top)

    def add_user(self, *options):
        name = self.name()
        self.succeed("admin", "users", "add", name, *options)
        return name


def make_site(cluster):
    site = Site(cluster)
    cluster.start_master()
    site.files.write("team/staff.csv", STAFF)
    site.files.write("open/a.csv", "a\n1\n")
    site.files.write("open_not/a.csv", "a\nhush\n")
    for name, definition in VIEWS.items():
        site.succeed("admin", "views", "add", site.files.write(f"team/{name}.yaml", definition))
    site.succeed("admin", "users", "add", "ana", "--level", 1, "--read", "open", "--write", "ana")
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Cluster(PROGRAM, tmp_path_factory.mktemp("site")) as cluster:
        site = make_site(cluster)
        cluster.start_worker("one")
        site.succeed("admin", "users", "add", "guest")
        site.succeed("admin", "users", "add", "deputy", "--admin")
        for name in ("shop", "vault"):
            with contextlib.closing(sqlite3.connect(cluster.folder / f"team/{name}.db")) as database:
                database.executescript("create table t(a integer); insert into t values (7);")
            site.succeed("admin", "connections", "add", name, f"sqlite:team/{name}.db")
        site.succeed("admin", "users", "grant", "ana", "--read", "connection:shop")
        yield site


def assert_hides(*texts):
    for text, word in itertools.product(texts, HIDDEN):
        assert word not in text


def added(site, kind, *rest):
    name = site.name()
    site.succeed("admin", kind, "add", name, *rest)
    return name


def job_of_ana(site):
    return site.succeed("ana", "run", site.workflow({"read": "open/a.csv"}), "--json")["job"]


ADMINS = {"admin", "deputy"}
ANA = ADMINS | {"ana"}
USERS = ANA | {"guest"}
REFUSALS = ["not allowed", "you may not", "there is no", "unknown table"]
# Each command, and who may give it. `guest` has level 0 and no grants.
COMMANDS = {
    "jobs": (USERS, lambda _: ["jobs"]),
    "workers": (USERS, lambda _: ["workers"]),
    "status": (ANA, lambda site: ["status", job_of_ana(site)]),
    "cache": (ADMINS, lambda _: ["cache"]),
    "cache clear": (ADMINS, lambda _: ["cache", "clear"]),
    "cursors": (ADMINS, lambda _: ["cursors"]),
    "views list": (USERS, lambda _: ["views", "list"]),
    "views find": (USERS, lambda _: ["views", "find", "staff"]),
    "views show level 0": (USERS, lambda _: ["views", "show", "headcount"]),
    "views show level 1": (ANA, lambda _: ["views", "show", "staff"]),
    "views show level 2": (ADMINS, lambda _: ["views", "show", "staff_wages"]),
    "views materialize level 1": (ANA, lambda _: ["views", "materialize", "staff", "ana/staff.json"]),
    "views materialize level 2": (ADMINS, lambda _: ["views", "materialize", "staff_wages", "ana/wages.json"]),
    "views add": (ADMINS, lambda site: ["views", "add", site.name(), "team/staff_wages.yaml"]),
    "views remove": (ADMINS, lambda site: ["views", "remove", added(site, "views", "team/staff_wages.yaml")]),
    "preview level 0": (USERS, lambda site: ["preview", site.workflow({"view": "headcount"}), "result"]),
    "preview level 2": (ADMINS, lambda site: ["preview", site.workflow({"view": "staff_wages"}), "result"]),
    "query level 1": (ANA, lambda _: ["query", "select count(*) from staff"]),
    "query level 2": (ADMINS, lambda _: ["query", "select count(*) from staff_wages"]),
    "query a raw path": (ADMINS, lambda _: ["query", "select count(*) from 'team/staff.csv'"]),
    "query a granted connection": (ANA, lambda _: ["query", "from shop.t"]),
    "query an attached file": (ADMINS, lambda _: ["query", "attach 'sqlite:team/vault.db' as v; from v.t"]),
    "check a raw path": (ADMINS, lambda site: ["check", site.workflow({"read": "team/staff.csv"})]),
    "explain a raw path": (ADMINS, lambda site: ["explain", site.workflow({"read": "team/staff.csv"})]),
    "run granted paths": (ANA, lambda site: ["run", site.workflow({"read": "open/*.csv"})]),
    "copy to a path to read": (ADMINS, lambda _: ["copy", "open/a.csv", "open/b.json"]),
    "copy from a granted connection": (ANA, lambda _: ["copy", "connection:shop#t", "ana/t.csv"]),
    "copy from another connection": (ADMINS, lambda _: ["copy", "connection:vault#t", "ana/t.csv"]),
    "send SQL to a connection to read": (
        ADMINS,
        lambda _: ["copy", "connection:shop", "ana/t.csv", "--read", "query=select a from t"],
    ),
    "copy to a connection to read": (ADMINS, lambda _: ["copy", "open/a.csv", "connection:shop#u"]),
    "connections list": (USERS, lambda _: ["connections", "list"]),
    "connections add": (ADMINS, lambda site: ["connections", "add", site.name(), "sqlite:x.db"]),
    "connections remove": (ADMINS, lambda site: ["connections", "remove", added(site, "connections", "sqlite:x.db")]),
    "users list": (ADMINS, lambda _: ["users", "list"]),
    "users add": (ADMINS, lambda site: ["users", "add", site.name()]),
    "users grant": (ADMINS, lambda site: ["users", "grant", site.add_user(), "--level", 9]),
    "users revoke": (ADMINS, lambda site: ["users", "revoke", site.add_user("--read", "x"), "--read", "x"]),
    "users remove": (ADMINS, lambda site: ["users", "remove", site.add_user()]),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_roles_against_commands(site, command):
    allowed, words = COMMANDS[command]
    for who in ["worker", "guest", "ana", "deputy", "admin"]:
        done = site.tell(who, *words(site))
        assert (done.returncode == 0) == (who in allowed), (who, done.stderr)
        if who not in allowed:
            assert any(reason in done.stderr for reason in REFUSALS), done.stderr
            assert "hush" not in done.stdout + done.stderr


def test_lists_hold_only_what_the_user_may_use(site):
    def names(who, *words):
        return {item["name"] for item in site.succeed(who, *words, "--json")}

    assert names("guest", "views", "list") == {"headcount", "failing", "repeating"}
    assert names("ana", "views", "find", "staff") == {"staff"}
    assert names("admin", "views", "find", "staff") == {"staff", "staff_wages"}
    assert names("ana", "connections", "list") == {"shop"}
    shown = site.succeed("guest", "views", "show", "headcount", "--json")
    assert shown["views"] == shown["storage"] == []
    assert_hides(site.succeed("ana", "views", "show", "staff"))


@pytest.mark.parametrize(
    "dataset",
    [
        {"read": "open/../team/staff.csv"},
        {"read": "open_not/a.csv"},
        {"read": "*/staff.csv"},
        {"read": "open/**/../team/staff.csv"},
        {"read": ["open/a.csv", "team/staff.csv"]},
        {"read": "team/missing.csv"},
        {"read": "ana/links/file.csv"},
        {"read": "ana/links/*.csv"},
        {"read": "ana/links/folder/staff.csv"},
        {"read": "ana/links/"},
        {"read": "ana/.sluice-1/rejects.csv"},
        {"read": "s3://bucket/a.csv"},
        {"read": {"connection": "own", "table": "t"}},
        {"read": "open/a.csv", "write": "ana/../team/staff.csv"},
        {"read": "open/a.csv", "write": "ana/links/file.csv"},
        {"read": "open/a.csv", "write": "ana/links/folder/new.csv"},
        {"read": "open/a.csv", "write": {"connection": "own", "table": "u"}},
    ],
    ids=str,
)
def test_no_path_leads_out_of_a_grant(site, dataset):
    links = site.files.write("ana/links/plain.csv", "a\n1\n").parent
    if not (links / "folder").exists():
        (links / "folder").symlink_to("../../team")
        (links / "file.csv").symlink_to("../../team/staff.csv")
    done = site.tell("ana", "run", site.workflow(dataset, connections={"own": "sqlite:team/vault.db"}))
    assert done.returncode == 2
    assert "you may not" in done.stderr
    assert "hush" not in done.stderr
    assert site.files.read("team/staff.csv") == STAFF


def test_rejects_need_a_grant_too(site):
    done = site.tell("ana", "run", site.workflow({"read": "open/a.csv"}, rejects="team/rejects.csv"))
    assert "you may not write" in done.stderr


def test_no_grant_opens_the_state_folder(site):
    user = site.add_user("--write", ".")
    site.succeed(user, "copy", "team/staff.csv", "ana/copy.csv")
    for words in (["master/admin.key", "ana/key.csv", "--read", "format=csv"], ["open/a.csv", "master/a.csv"]):
        assert "you may not" in site.tell(user, "copy", *words).stderr
    assert "you may not write" in site.tell(user, "copy", "open/a.csv", "./").stderr


@pytest.mark.parametrize("option", ["machine_credentials=true", "region=us-east-1"])
def test_a_bucket_grant_lends_no_credentials_and_opens_no_endpoint(site, option):
    user = site.add_user("--read", "s3://bucket/in/", "--write", "ana")
    endpoint = f"endpoint=http://{site.cluster.address}"
    done = site.tell(user, "copy", "s3://bucket/in/a.csv", "ana/a.csv", "--read", option, "--read", endpoint)
    assert ("S3 credentials" if "machine" in option else "this S3 endpoint") in done.stderr


def test_the_masters_environment_stays_there(site):
    site.files.env = {}
    path = site.workflow({"read": "open/a.csv", "steps": [{"derive": {"path": "'${env:PATH}'"}}]})
    done = site.files.command("run", path, "--master", site.cluster.address, "--key", "ana.key")
    assert "PATH' is not set" in done.stderr


@pytest.mark.parametrize("optimizer", ["heuristic", "exhaustive", "off"])
def test_errors_and_rejects_quote_only_what_the_view_shows(site, optimizer):
    dataset = {"view": "staff", "steps": [{"filter": "cast(code as int) > 0"}]}
    failed = site.tell("ana", "run", site.workflow(dataset), "--optimizer", optimizer)
    assert "'x2'" in failed.stderr
    path = site.workflow(dataset, rejects="ana/rejects.json")
    job = site.succeed("ana", "run", path, "--json", "--optimizer", optimizer)["job"]
    (reject,) = json.loads(site.files.read("ana/rejects.json"))
    assert "'x2'" in reject["reason"]
    assert reject["raw"] is reject["line"] is None
    assert site.files.read("ana/out.csv") == "name,code\nana,1\n"
    assert site.succeed("ana", "status", job, "--json")["rows_read"] == 0
    assert_hides(failed.stderr, site.files.read("ana/rejects.json"), site.succeed("ana", "status", job))


def test_a_users_query_meets_only_the_rows_of_the_view(site):
    query = "select name from staff where case when name like '%boss' then cast(name as int) else 1 end = 1"
    assert site.tell("ana", "query", query, "--json").stdout.split() == ['{"name":"ana"}', '{"name":"bo"}']
    assert_hides(site.tell("ana", "query", "select * from staff order by pa").stderr)


def test_a_users_own_bad_rows_keep_their_text_beside_a_view(site):
    datasets = {
        "names": {"view": "failing", "write": "ana/names.csv"},
        "own": {"read": "open/a.csv", "steps": [{"check": "a > 1"}]},
    }
    site.succeed("ana", "run", site.files.write("job.yaml", {"datasets": datasets, "rejects": "ana/rejects.json"}))
    own, inside = json.loads(site.files.read("ana/rejects.json"))
    assert (own["line"], own["raw"]) == (2, "1")
    assert "inside a view" in inside["reason"]
    assert_hides(json.dumps(inside))


@pytest.mark.parametrize(
    ("view", "top"), [("failing", {}), ("failing", {"rejects": {"write": "ana/r.csv", "max": 0}}), ("repeating", {})]
)
def test_only_an_admin_is_told_why_a_view_fails(site, view, top):
    path = site.workflow({"view": view}, **top)
    done = site.tell("ana", "run", path)
    assert done.returncode == 1
    assert_hides(done.stderr)
    assert "hush" in site.tell("admin", "run", path).stderr


def test_a_users_filter_cannot_tell_whether_a_hidden_row_exists(site):
    # Were the filter run first, its count would differ between a hidden name and an unknown one.
    def counts(name):
        path = site.workflow({"view": "staff", "steps": [{"filter": f"name = '{name}'"}]})
        plan = site.succeed("ana", "explain", path, "--analyze", "--json")
        return [{key: item[key] for key in item if "rows" in key or key == "step"} for item in plan["optimized"]]

    assert counts("hush-boss") == counts("nobody-at") != counts("ana")


def test_explain_and_preview_hide_the_inside_of_a_view(site):
    path = site.workflow({"view": "staff", "steps": [{"filter": "name <> 'zed'"}, {"limit": 5}]})
    for words in (["explain"], ["explain", "--json"], ["explain", "--dot"], ["explain", "--analyze"]):
        done = site.tell("ana", *words, path)
        assert "zed" in done.stdout
        assert_hides((done.stdout + done.stderr).replace('"notes"', ""))
    done = site.tell("ana", "preview", path, "result")
    assert "x2" in done.stdout
    assert_hides(done.stdout + done.stderr)
    assert "board" in site.succeed("admin", "explain", path)


def test_a_broken_view_does_not_show_its_definition(site):
    source = site.files.write("team/hush.csv", "pay\n1\n")
    name = added(site, "views", site.files.write("team/gone.yaml", {"read": "hush.csv"}))
    source.unlink()
    done = site.tell("ana", "run", site.workflow({"view": name}))
    site.succeed("admin", "views", "remove", name)
    assert "cannot be read" in done.stderr
    assert_hides(done.stderr)


@pytest.mark.parametrize(
    ("params", "result"),
    [
        ({"least": "2"}, "name,code\nana,1\n"),
        ({"team": "shop' or 'a' = 'a"}, "name,code\n"),
        ({"least": "0 or true"}, None),
        ({"least": "0--"}, None),
        ({"team": "shop\\"}, None),
    ],
)
def test_a_parameter_stays_a_value(site, params, result):
    done = site.tell("ana", "run", site.workflow({"view": {"name": "staff", "params": params}}))
    assert site.files.read("ana/out.csv") == result if result else "only an admin may pass" in done.stderr
    assert (done.returncode == 0) == bool(result)


def test_a_dataset_cannot_pose_as_the_inside_of_a_view(site):
    datasets = {"a": {"view": "staff"}, "view:staff/result": {"read": "open/a.csv", "write": "ana/out.csv"}}
    assert "cannot start with" in site.tell("ana", "run", site.files.write("job.yaml", {"datasets": datasets})).stderr


def test_a_masters_clusters_find_what_a_scan_finds(cluster, sluice):
    cluster.start_master()
    assert cluster.ask("views", "find", "anything") == []
    words = ["order", "refund", "stock", "price", "region", "day", "shop"]
    for number, columns in enumerate(itertools.combinations(words, 2)):
        add = ["views", "add", f"v{number}", "--sql", "select " + ", ".join(f'1 as "{name}"' for name in columns)]
        assert cluster.command(*add).returncode == sluice.command(*add).returncode == 0
    for text in ["price", "stock refunds", "v7 shop day"]:
        scanned = json.loads(sluice.command("views", "find", text, "--count", 4, "--json").stdout)
        assert len(scanned) == 4
        assert cluster.ask("views", "find", text, "--count", 4) == scanned


def test_users_have_only_their_own_jobs_and_lose_them_when_removed(cluster):
    site = make_site(cluster)
    site.succeed("admin", "users", "add", "bo")

    def submit():
        return site.succeed("ana", "run", site.workflow({"view": "staff"}), "--detach", "--json")["job"]

    first, second = submit(), submit()
    assert site.succeed("bo", "jobs", "--json") == []
    assert {job["job"] for job in site.succeed("ana", "jobs", "--json")} == {first, second}
    assert "there is no job" in site.tell("bo", "cancel", first).stderr
    site.tell("ana", "cancel", first)
    assert cluster.outcome(first)["status"] == "cancelled"

    site.succeed("admin", "users", "remove", "ana")
    assert cluster.outcome(second)["status"] == "cancelled"
    assert site.tell("ana", "jobs").returncode != 0
    site.succeed("admin", "users", "add", "ana", "--out", "new.key")
    assert site.succeed("new", "jobs", "--json") == []
    assert "belongs to the cluster" in site.tell("admin", "users", "remove", "admin").stderr


def test_connections_are_encrypted_and_all_survives_a_restart(cluster):
    site = make_site(cluster)
    url = f"sqlite:{cluster.folder}/team/hush-url.db"
    site.succeed("admin", "connections", "add", "mart", url)
    site.succeed("admin", "users", "grant", "ana", "--write", "connection:mart")
    assert "hush" not in site.succeed("admin", "connections", "list")
    path = site.workflow({"view": "staff", "write": {"connection": "mart", "table": "t"}})
    job = site.succeed("ana", "run", path, "--detach", "--json")["job"]
    cluster.status_when(job, lambda status: status["status"] != "planning")
    cluster.master.kill()
    assert not [path for path in cluster.state.rglob("*") if path.is_file() and b"hush-url" in path.read_bytes()]

    cluster.start_master()
    cluster.start_worker("one")
    assert cluster.outcome(job)["targets"] == {"result": 2}
    site.succeed("admin", "users", "revoke", "ana", "--write", "connection:mart")
    assert "you may not write" in site.tell("ana", "run", path).stderr
