import os
import urllib.request
from contextlib import contextmanager
from unittest.mock import patch

from tests.servers import s3_server


@contextmanager
def bucket_on_a_server():
    """The server's process, and the bucket's address. The environment points at it meanwhile."""
    with s3_server() as (process, environment), patch.dict(os.environ, environment):
        request = urllib.request.Request(f"{environment['AWS_ENDPOINT_URL']}/lake", method="PUT")
        urllib.request.urlopen(request).close()
        yield process, "s3://lake"
