import pytest

from kit import checks


def failure(check, *arguments, **options):
    """The result that a failing check attaches to its error."""
    with pytest.raises(checks.CheckFailed) as caught:
        check(*arguments, **options)
    assert not caught.value.result.passed
    assert str(caught.value) == str(caught.value.result)
    return caught.value.result


def outcome(check, *arguments, **options):
    try:
        return check(*arguments, **options)
    except checks.CheckFailed as error:
        return error.result
