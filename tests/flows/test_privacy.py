"""Which errors Prefect is told in full."""

import pytest

from coterie.schemas.errors import CoterieError, DataError
from coterie.spec.table import Data
from coterie.tables.read.database import reading_only
from coterie.tables.remote import address_of
from coterie.tasks.privacy import Withheld


def told(action):
    with pytest.raises(CoterieError) as caught:
        action()
    return str(Withheld(caught.value))


def test_a_worker_that_lacks_a_variable_or_its_database_says_so(tmp_path):
    unset = Data(url_env="NO_SUCH_VARIABLE", query="select 1")
    assert "NO_SUCH_VARIABLE, named in url_env, is not set" in told(lambda: address_of(unset, None))
    assert "unable to open" in told(reading_only(f"sqlite:///{tmp_path}").__enter__)


def test_any_other_message_is_withheld():
    for error in DataError("database_refused", "Key (id)=(Ada)"), ValueError("Ada"):
        assert "Ada" not in str(Withheld(error))
