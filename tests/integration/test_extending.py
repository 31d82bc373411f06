"""The code blocks of docs/extending.md, in the working directory and in an installed package."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from redherring import ConfigError, DataError, load_detector
from redherring.storage.files import read_json, write_json
from redherring.storage.run_result import Run
from tests.conftest import ROOT, merge_overrides
from tests.support.doc_pages import (
    adapt_to_example_attack,
    assert_defense_removes_some_false_alarms,
    read_code_blocks,
    read_example_files,
    write_files,
)

PAGE = ROOT / "docs/extending.md"
FILES = read_example_files(PAGE)
PYPROJECT = tomllib.loads(FILES.pop("pyproject.toml"))
DEFEND, VERIFY = (shlex.split(block)[1:] for block in read_code_blocks(PAGE, "sh"))
MODULES = ("doubt", "really", "ask_twice", "my_plugin", "wrappers")
QUICK = ["n=2", "n_fit=20", "n_score=2", "guard=null", "bertscore=null"]


def list_imported_modules():
    return [name for name in sys.modules if name.partition(".")[0] in MODULES]


def unload_modules():
    for name in list_imported_modules():
        del sys.modules[name]


@pytest.fixture(autouse=True)
def restore_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    yield
    unload_modules()


@pytest.fixture
def run_defend(cli, tiny_settings):
    """Run the page's first command on tiny models, with `overrides` in place of its own."""

    def run_command(*overrides):
        command, *arguments = DEFEND
        defaults = adapt_to_example_attack(tiny_settings) | dict(a.split("=") for a in arguments)
        return cli(command, *merge_overrides(defaults, overrides))

    return run_command


@pytest.fixture
def installed_plugin(tmp_path_factory, monkeypatch):
    """The page's package, with the metadata that an installer writes for its pyproject.toml."""
    site_directory = tmp_path_factory.mktemp("site-packages")
    files = {
        name: text.replace("_target_: ", "_target_: my_plugin.") for name, text in FILES.items()
    }
    write_files(files | {"__init__.py": ""}, site_directory / "my_plugin")
    [(group, entries)] = PYPROJECT["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {value}" for name, value in entries.items())]
    metadata = {"METADATA": "Name: my-plugin\nVersion: 1.0\n", "entry_points.txt": "\n".join(lines)}
    write_files(metadata, site_directory / "my_plugin-1.0.dist-info")
    monkeypatch.syspath_prepend(site_directory)
    return site_directory


@pytest.fixture
def saved_run(run_defend):
    write_files(FILES)
    status, output = run_defend(*QUICK)
    assert status == 0, output
    unload_modules()
    return Path("run")


def test_examples_run_verify_and_load_from_the_working_directory(run_defend, cli):
    write_files(FILES)
    status, output = run_defend()
    assert status == 0, output
    run = Run.load(Path("run"))
    assert_defense_removes_some_false_alarms(run)
    unload_modules()
    status, output = cli(*VERIFY)
    assert (status, "Verified" in output) == (0, True), output

    namespace = {}
    exec(read_code_blocks(PAGE, "python")[-1], namespace)
    verdicts = namespace["detect"]([record.edited.text for record in run.examples])
    assert [v.flagged for v in verdicts] == [record.after.flagged for record in run.examples]
    expected_scores = [record.after.score for record in run.examples]
    assert [v.score for v in verdicts] == pytest.approx(expected_scores, abs=1e-4)


def test_installed_plugin_is_listed_swept_and_verified(installed_plugin, run_defend, cli):
    assert re.search(r"detector: .*doubt", cli("attack", "--help")[1])
    assert list_imported_modules() == []
    sweep = ["detector.max_fpr=0.1,0.3", "hydra.sweep.dir=sweep", *QUICK, "-m"]
    status, output = run_defend(*sweep)
    assert status == 0, output
    assert [Run.load(Path(f"sweep/{job}")).config["detector"]["max_fpr"] for job in "01"] == [
        0.1,
        0.3,
    ]

    unload_modules()
    status, output = cli("verify", "sweep")
    assert (status, "never imported" in output, list_imported_modules()) == (1, True, [])
    modules = ["--detector", "my_plugin.doubt", "--defense", "my_plugin.ask_twice"]
    status, output = cli("verify", "sweep", *modules)
    assert (status, output.count("Verified")) == (0, 2), output


def test_plugin_without_config_directory_is_skipped_with_a_warning(installed_plugin, cli):
    (installed_plugin / "my_plugin/conf").rename(installed_plugin / "my_plugin/other")
    status, output = cli("attack", "--cfg", "job")
    assert (status, output.count("entry point my_plugin is skipped")) == (0, 1)


def test_result_directory_imports_only_what_the_user_names(saved_run, cli):
    with pytest.raises(ConfigError, match=r"never imported.*--detector"):
        load_detector(saved_run)
    assert list_imported_modules() == []
    status, output = cli("verify", saved_run, "--detector", "doubt:Doubt")
    assert (status, "--defense module:name" in output) == (1, True)
    assert list_imported_modules() == ["doubt"]


def test_stored_setting_cannot_name_a_function_to_import(saved_run):
    Path("wrappers.py").write_text("from redherring.detectors.custom import CustomDetector")
    stored = read_json(saved_run / "detector.json")
    stored["detector"] |= {"class": "any:CustomDetector", "settings": {"function": "really:Really"}}
    write_json(saved_run / "detector.json", stored)
    with pytest.raises(DataError, match="never imported"):
        load_detector(saved_run, detector="wrappers")
    assert list_imported_modules() == ["wrappers"]


def test_named_component_must_match_the_stored_one(saved_run):
    for detector in ("really:Really", "really", len):
        with pytest.raises(ConfigError, match="neither a subclass of DetectorRecipe"):
            load_detector(saved_run, detector=detector, defense="ask_twice")
    with pytest.raises(ConfigError, match=r"WDR does not take the settings.*max_fpr"):
        load_detector(saved_run, detector="redherring.detectors.wdr:WDR", defense="ask_twice")
    stored = read_json(saved_run / "detector.json")
    stored["defense"]["class"] = "redherring.detectors.wdr:WDR"
    write_json(saved_run / "detector.json", stored)
    with pytest.raises(DataError, match="not an algorithm that can be a defense"):
        load_detector(saved_run, detector="doubt")


def test_component_that_left_the_checkout_loads_from_its_new_module(saved_run):
    expected = load_detector(saved_run, detector="doubt", defense="ask_twice")(["a film"])
    stored = read_json(saved_run / "detector.json")
    stored["detector"]["class"] = "redherring.detectors.doubt:Doubt"
    write_json(saved_run / "detector.json", stored)
    classes = {
        "detector": sys.modules["doubt"].Doubt,
        "defense": sys.modules["ask_twice"].AskTwice(),
    }
    assert load_detector(saved_run, **classes)(["a film"]) == expected


def test_loading_imports_no_task_code_hydra_or_mlflow(saved_run, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    program = read_code_blocks(PAGE, "python")[-1] + "import sys; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    verdicts, modules = process.stdout.splitlines()
    assert verdicts.startswith("[Verdict("), process.stderr
    assert not {"hydra", "omegaconf", "mlflow", "redherring.tasks"} & set(modules.split())


def test_unnamed_component_is_named_after_its_yaml_file(run_defend):
    write_files(FILES | {"conf/detector/hesitation.yaml": "_target_: doubt.Doubt"})
    assert run_defend("detector=hesitation", *QUICK)[0] == 0
    assert Run.load(Path("run")).get_option_name("detector") == "hesitation"


@pytest.mark.parametrize(
    ("changed_files", "message"),
    [
        ({"doubt.py": "import missing_library"}, "doubt.Doubt (No module named 'missing_library')"),
        ({"doubt.py": "class Doubt("}, "(doubt.py, line 1)"),
        ({"conf/detector/doubt.yaml": "_target_: really.Really"}, "instance of DetectorRecipe"),
    ],
)
def test_invalid_component_is_refused_before_any_work(
    run_defend, empty_cache, changed_files, message
):
    write_files(FILES | changed_files)
    status, output = run_defend()
    assert (status, len(output.splitlines()), message in output) == (1, 1, True), output
    assert not empty_cache.exists()
