PYTHON ?= python3.14
BIN := .venv/bin

.PHONY: bench demo test test-docs test-ray test-slow test-wheel lint tagger weights

demo: .venv/installed
	$(BIN)/factsum summarize examples -o out/demo --format jsonl --overwrite
	@$(BIN)/python -c 'import fileinput, json; [print("\n#", row["id"], "\n" + row["summary"]) for row in map(json.loads, fileinput.input())]' out/demo/part-*.jsonl

# The four pytest tiers are disjoint, and together run every test. A test that needs ../shared,
# SeaweedFS or Chromium is skipped without it, unless FACTSUM_REQUIRE_ALL is set.
test: .venv/installed
	$(BIN)/pytest -m 'not slow and not ray'

test-ray: .venv/installed
	$(BIN)/pytest -m 'ray and not slow' --ignore tests/test_docs.py

test-slow: .venv/installed
	$(BIN)/pytest -m slow --ignore tests/test_docs.py

test-docs: .venv/installed
	$(BIN)/pytest -m 'slow or ray' tests/test_docs.py

test-wheel: .venv/installed
	$(BIN)/uv build --quiet --wheel --clear --out-dir out/wheel
	tests/installed.sh $(CURDIR)/out/wheel/*.whl

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--editable '.[spacy,stanza]' --group dev
	touch $@

# CNNDM holds train/*.parquet, validation.parquet and test.parquet.
bench: out/peers
	$(BIN)/python -m benchmarks.speed $(CNNDM)/test.parquet $(CNNDM)/validation.parquet
	$(BIN)/python -m benchmarks.plot

# bert-extractive-summarizer cannot import transformers 5. Its other dependencies are in .venv.
out/peers: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $@ --no-deps sumy pycountry \
		bert-extractive-summarizer 'transformers<5' 'huggingface-hub<1' 'tokenizers<0.23'
	touch $@

# `make tagger` retrains the shipped splitter, and `make weights` the other components.
WORK := out/weights
SHIPPED := summarizer/weights/default

tagger: .venv/installed
	$(BIN)/python scripts/sample_tagger_corpus.py $(DATA) $(WORK)/tagger.jsonl
	$(BIN)/factsum prepare $(WORK)/tagger.jsonl --parser spacy:en_core_web_md -o $(WORK)/parsed
	$(BIN)/factsum train splitter $(WORK)/parsed --recipe summarizer/weights/tagger.toml -o $(WORK)/splitter
	cp $(WORK)/splitter/bundle/* $(SHIPPED)

weights: .venv/installed
	test -d "$(CNNDM)/train"
	$(BIN)/factsum prepare $(CNNDM)/train -o $(WORK)/train
	$(BIN)/factsum prepare $(CNNDM)/validation.parquet -o $(WORK)/validation
	$(BIN)/factsum train facts $(WORK)/train --validation $(WORK)/validation --steps 2540 -o $(WORK)/facts
	cp $(WORK)/facts/bundle/* $(SHIPPED)
	$(BIN)/factsum train rewriter $(WORK)/train --validation $(WORK)/validation --steps 409 -o $(WORK)/rewriter
	cp $(WORK)/rewriter/bundle/* $(SHIPPED)
	$(BIN)/factsum train groups $(WORK)/train --validation $(WORK)/validation --steps 545 -o $(WORK)/groups
	cp $(WORK)/groups/bundle/* $(SHIPPED)
	$(BIN)/factsum train facts $(WORK)/train --validation $(WORK)/validation --from facts \
		--recipe summarizer/weights/second-run.toml -o $(WORK)/facts-stage-2
	cp $(WORK)/facts-stage-2/bundle/* $(SHIPPED)
