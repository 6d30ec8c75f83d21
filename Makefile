PYTHON ?= python3
BIN := .venv/bin

# Modules are installed uncompiled, so Python must be free to keep what it compiles on their first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs benchmark check test lint install browser programs codecs

demo: .venv/installed-demo
	$(BIN)/rsasim demo overwrite=true

docs: .venv/installed-docs codecs
	NO_MKDOCS_2_WARNING=1 $(BIN)/python -m mkdocs build
	@echo "Open site/index.html in a browser."

# torch's idle threads would otherwise spin, and starve the other test process.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

check: lint programs
	$(PYTEST) --quick

test: lint browser programs
	$(PYTEST)

# audiomentations asks for an older soxr than rsasim's, and runs with the newer one.
benchmark: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps audiomentations numpy-minmax numpy-rms python-stretch torchrir
	$(BIN)/python -m benchmarks.speed "$(SPEECH)" "$(NOISE)" --responses "$(RESPONSES)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed-demo: pyproject.toml constraints.txt
	$(PYTHON) scripts/install.py
	touch $@

.venv/installed-docs: pyproject.toml constraints.txt
	$(PYTHON) scripts/install.py docs
	touch $@ .venv/installed-demo

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) scripts/install.py all,dev
	touch $@ .venv/installed-demo .venv/installed-docs

# The report is tested in Chromium and Firefox: the system's if there is one or we may install it, else Playwright's.
# The arguments are Playwright's name for the browser, Debian's package, and the names of the program.
define install_browser
	@for name in $(3); do command -v $$name >/dev/null && exit 0; done; \
	if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(2) >/dev/null; \
	else $(BIN)/playwright install $(1); fi
endef

browser: install
	$(call install_browser,chromium,chromium,chromium chromium-browser google-chrome)
	$(call install_browser,firefox,firefox-esr,firefox-esr firefox)

# ffmpeg decodes m4a. sox and flac are what the reading of Kaldi's pipes is checked against.
programs: codecs
	@if command -v ffmpeg >/dev/null && command -v sox >/dev/null && command -v flac >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ffmpeg sox flac >/dev/null; \
	else echo "The tests need ffmpeg, sox and flac. Install them with your package manager." >&2; exit 1; fi

# AMR's libraries. The tests and the manual's gallery run every codec.
codecs:
	@if $(PYTHON) -c 'from ctypes.util import find_library as find; raise SystemExit(not all(map(find, ["opencore-amrnb", "opencore-amrwb", "vo-amrwbenc"])))'; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends libopencore-amrnb0 libopencore-amrwb0 libvo-amrwbenc0 >/dev/null; \
	else echo "The tests and the manual need AMR's libraries. docs/install.md gives the command for your system." >&2; exit 1; fi
