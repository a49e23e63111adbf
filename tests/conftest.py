import os
import uuid
from types import SimpleNamespace

import pytest
from cluster import Cluster
from harness import PROGRAM, Sluice
from object_store import ACCESS_KEY, SECRET_KEY, Bucket, run_minio
from servers import Mysql, Postgres


@pytest.fixture
def sluice(tmp_path):
    return Sluice(tmp_path)


@pytest.fixture
def cluster(tmp_path):
    """In the same folder as `sluice`. Nothing is started yet."""
    with Cluster(PROGRAM, tmp_path) as processes:
        yield processes


def require_servers(variable):
    if variable not in os.environ:
        pytest.skip("scripts/test installs the servers")


@pytest.fixture(scope="session")
def postgres():
    require_servers("SLUICE_SERVERS")
    with Postgres("fsync=off", "max_connections=20", "timezone=Asia/Tokyo", "datestyle=German") as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    require_servers("SLUICE_SERVERS")
    with Mysql("skip-log-bin", "innodb-flush-method=nosync", "default-time-zone=+09:00", "sql-mode=") as server:
        yield server


@pytest.fixture(scope="session")
def mongo():
    require_servers("SLUICE_MONGO")
    from mongo_servers import Mongo  # Its client is installed with the server.

    with Mongo() as server:
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with run_minio(tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def bucket(sluice, minio, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    keys = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    sluice.env |= keys | {"AWS_REGION": "us-east-1", "AWS_ENDPOINT_URL": f"http://127.0.0.1:{minio}"}
    return Bucket(minio)


def new_database(server, switch):
    """An empty database on that server, with its `url` and `sql`. `switch` makes the server's client use it."""
    name = f"d{uuid.uuid4().hex}"
    server.sql(f"create database {name}")
    url = f"{server.url.rpartition('/')[0]}/{name}"
    return SimpleNamespace(url=url, sql=lambda text: server.sql(f"{switch.format(name)}\n{text};"))


@pytest.fixture
def dwh(sluice, postgres):
    """The PostgreSQL database that examples find in DWH_URL."""
    database = new_database(postgres, "\\connect {}")
    sluice.env["DWH_URL"] = database.url
    return database


@pytest.fixture
def shop(sluice, mysql):
    """The MySQL database that examples find in SHOP_URL."""
    database = new_database(mysql, "use {};")
    sluice.env["SHOP_URL"] = database.url
    return database
