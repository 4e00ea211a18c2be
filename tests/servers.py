"""Real servers on 127.0.0.1, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
POSTGRES_JAR = Path("/usr/share/java/postgresql.jar")
MARIADB = Path("/usr/sbin/mariadbd")
PASSWORD = "made-up-for-this-test"
IS_ROOT = os.geteuid() == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def listening(command, port, **how):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None, f"{command[0]} ended as it started"
            assert time.monotonic() < deadline, f"{command[0]} did not start"
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def postgres_server():
    """Its port. The user is postgres, with `PASSWORD`."""
    user = "postgres" if IS_ROOT else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *arguments):
            command = [POSTGRES / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, f"{folder}/password") if user else ():
            shutil.chown(path, user)
        login = ["-U", "postgres", "-A", "scram-sha-256", "--pwfile", "password"]
        call("initdb", *login, "--no-sync", "-E", "UTF8", "--locale", "C.UTF-8")
        port = free_port()
        call("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield port
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def mariadb_server():
    """Its port. The user is owner, with `PASSWORD`, and the database is lending."""
    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", *(["--user=root"] if IS_ROOT else [])]
        subprocess.run(["mariadb-install-db", *common, "--skip-test-db"], check=True, capture_output=True)
        Path(folder, "start.sql").write_text(
            "CREATE DATABASE lending CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO owner@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )
        port = free_port()
        own = [f"--port={port}", f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        with listening([MARIADB, *common, "--bind-address=127.0.0.1", "--skip-name-resolve", *own], port):
            yield port


@contextmanager
def s3_server():
    """Its process, and the environment that points at it. With all of that given, no other host is asked."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "made-up-key",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with listening(command, port, env=os.environ | environment) as process:
        yield process, environment
