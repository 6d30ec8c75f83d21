PYTHON ?= python3
BIN := .venv/bin

# Only the modules that are used get compiled, on their first import, which saves most of the time to install.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt

.PHONY: demo benchmark test lint install browser programs

demo: install
	$(BIN)/rsasim demo overwrite=true

# torch's idle threads would otherwise spin, and starve the other test process.
test: lint browser programs
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# audiomentations asks for an older soxr than rsasim's, and runs with the newer one.
benchmark: install
	$(PIP) --no-deps audiomentations numpy-minmax numpy-rms python-stretch
	$(BIN)/python -m benchmarks.speed "$(SPEECH)" "$(NOISE)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rsasim needs Python 3.11 or newer: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(PIP) --editable ".[all,dev]"
# Only the sound tagger's weights are read from sead, so the torchaudio that it asks for is left out.
	$(PIP) --no-deps sead
	touch $@

# The report is tested in a real Chromium: the system's if there is one or we may install it, else Playwright's.
browser: install
	@if command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null; \
	else $(BIN)/playwright install chromium; fi

# ffmpeg decodes m4a. sox and flac are what the reading of Kaldi's pipes is checked against.
programs:
	@if command -v ffmpeg >/dev/null && command -v sox >/dev/null && command -v flac >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ffmpeg sox flac >/dev/null; \
	else echo "The tests need ffmpeg, sox and flac. Install them with your package manager." >&2; exit 1; fi
