from tests.deploy.tools import CHECKOUT, find_tool, run


def test_actionlint_accepts_the_workflows():
    workflows = list(CHECKOUT.glob(".github/workflows/*.yml"))
    assert workflows
    assert run(find_tool("actionlint"), *workflows) == ""
