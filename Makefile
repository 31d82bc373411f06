PYTHON ?= python$(shell cat .python-version)

.PHONY: demo test test-unit test-textattack lint benchmark

# The log holds PWWS's attacks on other texts. Without it, finding them takes most of the time.
demo: .venv/installed
	.venv/bin/python attack.py attack=guided attack.n_fit=0 attack.budget=10 n=16 attack_log=examples/demo_attacks.csv bertscore=null

test: .venv/installed-test
	.venv/bin/pytest

# About a minute, and no network.
test-unit: .venv/installed-test
	HF_HUB_OFFLINE=1 .venv/bin/pytest tests/unit

# What depends on the version of transformers, on 4.57 and with TextAttack.
test-textattack: .venv-textattack/installed
	.venv-textattack/bin/pytest $(addprefix tests/unit/,models training detectors data/test_hub.py) \
		$(patsubst %,tests/integration/test_%.py,textattack finetuning hub verify real_models real_tokenizers)
	.venv-textattack/bin/pytest tests/contract/test_attacks.py -k textattack

lint: .venv/installed-lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: .venv/installed-benchmark .venv-textattack/installed
	.venv/bin/python -m benchmarks

.venv/installed: .python-version pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: .venv/installed
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

.venv-textattack/installed: .python-version pyproject.toml constraints-textattack.txt
	$(PYTHON) -m venv .venv-textattack
	.venv-textattack/bin/pip install --quiet --constraint constraints-textattack.txt \
		--editable '.[textattack]' pytest hypothesis
	touch $@
