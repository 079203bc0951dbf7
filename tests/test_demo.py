import pytest

from demo.chemistry import contains

SULFAMETHOXAZOLE = "Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1"


@pytest.mark.parametrize(
    ("molecule", "fragment", "expected"),
    [
        (SULFAMETHOXAZOLE, "NS(=O)(=O)c1ccccc1", True),
        (SULFAMETHOXAZOLE, "c1ccon1", True),
        (SULFAMETHOXAZOLE, "c1cocn1", False),  # oxazole has isoxazole's atoms in another order
        ("CCCCCC", "C1CCCCC1", False),  # the ring must close
        ("FC(F)c1ccccc1", "FC(F)F", False),  # no atom may serve twice
    ],
)
def test_the_demo_tells_whether_a_fragment_is_really_there(molecule, fragment, expected):
    assert contains(molecule, fragment) == expected
