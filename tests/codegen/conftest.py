import pytest

pytest.importorskip("lxml", reason="the generator needs the codegen extra")
pytest.importorskip("jinja2", reason="the generator needs the codegen extra")
