"""Running the `graphhash` command in this process."""

import sys
from unittest import mock

from graphhash.__main__ import main


def graphhash(db, command, *flags):
    """Gives the error, if there is one."""
    try:
        with mock.patch.object(sys, "argv", ["graphhash", command, f"--dsn={db.info.dsn}", *flags]):
            main()
    except SystemExit as failure:
        return failure.code
    return None
