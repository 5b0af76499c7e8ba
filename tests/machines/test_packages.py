"""A machine's own packages. But for the soak test, pip is given a folder of wheels and no index."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from app.machines.enrolment import packages
from app.machines.enrolment.requirements import parse_requirements
from app.machines.enrolment.roster import enrol, readmit
from app.rules.book import STANDARD
from app.system.errors import BadInput
from tests.support.machines import need_sandbox, play, wait_until, write_machine


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    need_sandbox()
    (tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "xdg"))
    return tmp_path / "wheels"


def add_wheel(wheels, name, version, requires=""):
    with zipfile.ZipFile(wheels / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"VERSION = {version!r}")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def needing(folder, pins, body="pass", before=""):
    write_machine(folder, body, before, 'requirements = "requirements.txt"')
    (folder / "requirements.txt").write_text(pins)
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pins_are_read_as_pip_freeze_and_pip_compile_write_them(encoding):
    text = (
        "# made by a tool\r\n\r\nScikit_Learn == 1.7.2  # via x\r\nnumpy==2.3.1 \\\r\n  --hash=sha256:ab \\\r\n"
        "  --hash=sha256:cd\r\n  # via y\r\ntzdata[all]==2025.2; sys_platform == 'win32'"
    )
    assert parse_requirements(text.encode(encoding), "r.txt") == (
        "numpy==2.3.1 --hash=sha256:ab --hash=sha256:cd",
        "scikit-learn==1.7.2",
        "tzdata[all]==2025.2 ; sys_platform == 'win32'",
    )


@pytest.mark.parametrize(
    "line",
    ["numpy", "numpy>=2", "numpy==2.*", "-e .", "-r other.txt", "--no-binary :all:", "./x.whl", "x @ file:///x.tar.gz"],
)
def test_anything_but_a_pin_is_refused_by_its_line(line):
    with pytest.raises(BadInput, match=r"r\.txt, line 2"):
        parse_requirements(f"a==1\n{line}\n".encode(), "r.txt")


@pytest.mark.full
def test_packages_are_a_machines_own_recorded_in_full_and_restored_exactly(home, tmp_path, wheels):
    add_wheel(wheels, "top", "1.0", "Requires-Dist: under\n")
    add_wheel(wheels, "under", "1.0")
    user = needing(tmp_path / "user", "top==1.0", "import top, under; return say(under.VERSION)")
    told = []
    played = play(home, [user, write_machine(tmp_path / "other", "import top")], notify=told.append)
    assert played.said("user")[0] == "1.0"
    assert "No module named 'top'" in played.log("other")

    champion = enrol([user], STANDARD, notify=told.append)
    dependencies = champion.entrants[0].dependencies
    assert dependencies == ("top==1.0", "under==1.0")
    assert len(told) == 1

    add_wheel(wheels, "under", "2.0")
    folder = packages.folder_for(dependencies)
    shutil.rmtree(folder.parent)
    assert readmit(champion, beside=champion) == champion
    assert "1.0" in (folder / "under.py").read_text()

    shutil.rmtree(folder)
    restorer = packages.Restorer(dependencies)
    assert restorer.obstacle()
    wait_until(lambda: restorer.obstacle() is None)
    assert "1.0" in (folder / "under.py").read_text()


@pytest.mark.full
def test_a_package_with_no_wheel_is_refused_and_never_built(tmp_path, wheels):
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with tarfile.open(wheels / "source-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "setup.py", "source-1.0/setup.py")
    with pytest.raises(BadInput, match=r"needs a wheel.*source==1\.0"):
        enrol([needing(tmp_path / "a", "source==1.0")], STANDARD)
    assert not (tmp_path / "ran").exists()
    assert list(packages.folder_for(()).parent.iterdir()) == []


@pytest.mark.full
def test_numpy_and_pandas_run_in_the_sandbox(home, tmp_path, monkeypatch):
    need_sandbox()
    for pattern in ("numpy*", "pandas*", "dateutil", "six.py"):
        for path in Path(sysconfig.get_path("purelib")).glob(pattern):
            copy = shutil.copytree if path.is_dir() else shutil.copy
            options = {"ignore": shutil.ignore_patterns("tests")} if path.is_dir() else {}
            (tmp_path / "lib").mkdir(exist_ok=True)
            copy(path, tmp_path / "lib" / path.name, **options)
    monkeypatch.setenv("LEAGUE_MACHINE_READABLE", str(tmp_path / "lib"))
    before = f"sys.path.append({str(tmp_path / 'lib')!r}); import numpy, pandas"
    body = "return say(float(pandas.Series(numpy.linalg.solve(2 * numpy.eye(300), numpy.ones(300))).sum()))"
    played = play(home, [write_machine(tmp_path / "a", body, before)])
    assert played.said("a") == dict.fromkeys(range(24), 150.0), played.log("a")


@pytest.mark.soak
def test_a_pickled_scikit_learn_model_plays_with_packages_from_the_index(home, tmp_path):
    need_sandbox()
    before = "import pandas, pickle; model = pickle.load(open('model.pickle', 'rb'))"
    body = "return say(model.predict(pandas.DataFrame({'hour': [hour]})).tolist())"
    folder = needing(tmp_path / "a", "numpy==2.3.3\npandas==2.3.3\nscikit-learn==1.7.2\n", body, before)
    installed = packages.folder_for(enrol([folder], STANDARD).entrants[0].dependencies)
    train = (
        "import pandas, pickle; from sklearn.ensemble import RandomForestClassifier as Forest; "
        "model = Forest(5, n_jobs=2, bootstrap=False).fit(pandas.DataFrame({'hour': range(24)}), [0] * 12 + [1] * 12); "
        "pickle.dump(model, open('model.pickle', 'wb'))"
    )
    subprocess.run(
        [sys.executable, "-S", "-c", train], cwd=folder, env=os.environ | {"PYTHONPATH": installed}, check=True
    )
    played = play(home, [folder])
    assert played.said("a") == {hour: [hour // 12] for hour in range(24)}, played.log("a")
