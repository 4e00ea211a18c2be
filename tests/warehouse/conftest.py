import pytest
import sqlalchemy as sa

from tests.conftest import need
from tests.servers import MARIADB, PASSWORD, POSTGRES, mariadb_server, postgres_server
from tests.warehouse.buckets import bucket_on_a_server
from tests.warehouse.databases import Database


@pytest.fixture(scope="session")
def postgresql():
    need(POSTGRES, "install postgresql")
    with postgres_server() as port:
        database = Database(f"postgresql+psycopg://postgres:{PASSWORD}@127.0.0.1:{port}/postgres")
        database.run(
            "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
            # No result may depend on these.
            "ALTER DATABASE postgres SET timezone = 'Asia/Kathmandu'",
            "ALTER DATABASE postgres SET extra_float_digits = 0",
        )
        yield database


@pytest.fixture(scope="session")
def mariadb():
    need(MARIADB.exists(), "install mariadb-server")
    with mariadb_server() as port:
        database = Database(f"mariadb+pymysql://owner:{PASSWORD}@127.0.0.1:{port}/lending")
        database.run("SET GLOBAL time_zone = '+05:45'")
        yield database


@pytest.fixture
def sqlite(tmp_path):
    return Database(f"sqlite:///{tmp_path}/lending.db")


@pytest.fixture
def duckdb(tmp_path):
    return Database(f"duckdb:///{tmp_path}/lending.duckdb")


@pytest.fixture(params=["postgresql", "mariadb", "sqlite", "duckdb"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def statements():
    """Each query that reads rows, from now on."""
    seen = []

    def note(connection, cursor, statement, *_):
        if statement.lstrip().startswith("SELECT") and not any(
            each in statement for each in ("1 = 0", "set_config")
        ):
            seen.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield seen
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


@pytest.fixture(scope="module")
def bucket():
    with bucket_on_a_server() as (_, address):
        yield address
