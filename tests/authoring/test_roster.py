import pytest

from app.authoring import scaffold
from app.machines.enrolment import next_roster
from app.machines.enrolment.next_roster import folders_for
from app.system.errors import BadInput
from app.system.files import bundled
from tests.support.authoring import machine
from tests.support.commands import assert_refused, league
from tests.support.house import HOUSE
from tests.support.machines import need_sandbox


def names(home, agents=None):
    return [folder.name for folder in folders_for(home, agents)]


def test_an_added_machine_is_a_copy_until_it_is_replaced(home, tmp_path):
    folder = machine(tmp_path / "zed", "first")
    next_roster.add(home, None, folder)
    (folder / "agent.py").write_text("second")
    assert names(home) == [*HOUSE, "zed"]
    with pytest.raises(BadInput, match="--replace"):
        next_roster.add(home, None, folder)
    assert (folders_for(home, None)[-1] / "agent.py").read_text() == "first"
    next_roster.add(home, None, folder, replace=True)
    assert (folders_for(home, None)[-1] / "agent.py").read_text() == "second"
    next_roster.remove(home, None, "zed")
    assert names(home) == [*HOUSE]
    assert (folder / "agent.py").exists()


def test_a_house_machine_leaves_and_returns_as_itself(home):
    next_roster.remove(home, None, "trend")
    assert "trend" not in names(home)
    next_roster.add(home, None, bundled("agents") / "trend")
    assert folders_for(home, None)[-1] == bundled("agents") / "trend"


def test_what_would_spoil_the_next_season_is_refused(home, tmp_path):
    agents = machine(tmp_path / "agents" / "only", "").parent
    for name, words in [("only", "only machine left"), ("../home", "No machine called")]:
        with pytest.raises(BadInput, match=words):
            next_roster.remove(home, agents, name)
    with pytest.raises(BadInput, match="only by case"):
        next_roster.add(home, agents, machine(tmp_path / "ONLY", ""), replace=True)
    for number in range(49):
        machine(agents / f"m{number}", "")
    with pytest.raises(BadInput, match="limit of 50"):
        next_roster.add(home, agents, machine(tmp_path / "late", ""))
    assert len(names(home, agents)) == 50


def test_a_damaged_roster_is_named(home):
    home.create()
    (home.path / "roster.json").write_text("{")
    with pytest.raises(BadInput, match=r"roster\.json is damaged"):
        names(home)


@pytest.mark.parametrize("name", ["<b>", "-x", "two words", "x" * 41, "taken"])
def test_a_new_machine_needs_a_safe_name_and_overwrites_nothing(tmp_path, name):
    machine(tmp_path / "taken", "precious")
    with pytest.raises(BadInput, match=r"name"):
        scaffold.create(tmp_path / name, "rules")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
    assert (tmp_path / "taken" / "agent.py").read_text() == "precious"


@pytest.mark.full
def test_a_broken_machine_is_not_entered_nor_one_that_holds_the_home(home, tmp_path):
    need_sandbox()
    folder = machine(tmp_path / "broken", "1 / 0")
    done = league("agent", "add", folder, "--home", home.path, "--deadline", 200)
    assert (done.returncode, "ZeroDivisionError" in done.stdout) == (1, True)
    assert names(home) == [*HOUSE]
    (folder / "home").mkdir()
    assert_refused(league("agent", "add", folder, "--home", folder / "home"), "no machine may read")
    assert_refused(league("agent", "add", tmp_path / "absent", "--home", home.path), "is not a folder")


@pytest.mark.full
@pytest.mark.parametrize("assigned", ["mine", "other"])
def test_a_machine_that_asks_is_entered_with_a_warning_if_it_has_no_model(home, tmp_path, assigned):
    need_sandbox()
    scaffold.create(tmp_path / "mine", "model")
    models = tmp_path / "models.toml"
    models.write_text(f'[machine.{assigned}]\nurl = "http://127.0.0.1:1/v1"\nmodel = "never-called"\n')
    done = league("agent", "add", tmp_path / "mine", "--home", home.path, "--deadline", 200, LEAGUE_MODELS_FILE=models)
    assert (done.returncode, "[machine.mine]" in done.stderr) == (0, assigned != "mine")
