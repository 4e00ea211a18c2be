# Each target sets up what it needs in .venv. Needs Python 3.10 or later; Spark also needs Java 17 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYSPARK_VERSIONS ?= 3.5 4.1 newest
BENCHMARKS ?= headline interfaces gx_suite store proxies wide scale

export SPARK_LOCAL_IP ?= 127.0.0.1
export GX_ANALYTICS_ENABLED ?= false
# Where Python may not write bytecode, each process that a test starts would compile every library anew.
export UV_COMPILE_BYTECODE ?= 1

.PHONY: demo test test-warehouse lint test-wheel test-lowest test-pyspark bench bench-warehouse simulate simulate-monitoring constraints

demo: $(VENV)/installed
	@rm -f output/lending.parquet
	@$(BIN)/fairspark sample output/lending.parquet
	@if java -version 2>&1 | grep -Eq 'version "(1[7-9]|[2-9][0-9])'; \
	then engine=spark; echo "Java 17 or later is on PATH: running on local Spark."; \
	else engine=arrow; echo "Java 17 or later is not on PATH: running on the Arrow engine."; fi; \
	$(BIN)/fairspark run conf/lending.yaml --engine $$engine
	@echo "Open output/lending.html for the report."

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Needs PostgreSQL, MariaDB and Maven too. Each connector runs on the newest Spark that it supports.
test-warehouse: .venv-warehouse/installed .venv-iceberg/installed .venv-airflow/installed .jars/fetched
	.venv-warehouse/bin/pytest --numprocesses 2 --dist loadfile tests/warehouse

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A user's install: the built wheel with the newest dependencies, used from outside the checkout.
test-wheel: $(BIN)/uv
	rm -rf dist
	$(BIN)/uv build --quiet --wheel
	.ci/try-install $(BIN)/uv dist/*.whl

# All tests on the lowest versions that pyproject.toml allows. Those need Python 3.10 or 3.11.
test-lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv-lowest
	sed -n '/^dependencies/,/^]/s/ *"\([^>]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/lowest.txt
	$(BIN)/uv pip install --quiet --python .venv-lowest -c .venv-lowest/lowest.txt -e ".[test]"
	.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile

test-pyspark: $(BIN)/uv
	set -e; for version in $(PYSPARK_VERSIONS); do \
		case $$version in newest) wanted="pyspark";; *) wanted="pyspark==$$version.* pandas<3 pyarrow<22";; esac; \
		$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-pyspark; \
		$(BIN)/uv pip install --quiet --python .venv-pyspark -e ".[test]" $$wanted; \
		$(BIN)/uv pip list --quiet --python .venv-pyspark | grep -i '^pyspark '; \
		.venv-pyspark/bin/pytest --numprocesses 2 --dist loadfile -m spark; \
	done

bench: $(VENV)/installed-dev
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

bench-warehouse: .venv-warehouse/installed
	.venv-warehouse/bin/python -m benchmarks.warehouses

simulate: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.simulation

simulate-monitoring: $(VENV)/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.monitoring

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.10 --extra dev \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

.venv-warehouse/installed: pyproject.toml tests/warehouse/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) -e ".[test]" -r tests/warehouse/requirements.txt "pyspark==4.3.*"
	@touch $@

.venv-iceberg/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) -e ".[iceberg]" pytest "pyspark==4.1.*" "pandas<3"
	@touch $@

.venv-airflow/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) -e . "apache-airflow==3.4.*"
	@touch $@

.jars/fetched: tests/warehouse/jars.txt
	set -e; for jar in $$(cat $<); do mvn --quiet --batch-mode dependency:copy -Dartifact=$$jar -DoutputDirectory=$(@D); done
	@touch $@

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e ".[dev]"
	@touch $@
