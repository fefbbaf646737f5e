python3 -V | grep -F 3.12.
cat >answer.c <<'END'
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer"};
PyMODINIT_FUNC PyInit_answer(void) {
  PyObject *m = PyModule_Create(&module);
  PyModule_AddIntConstant(m, "value", 42);
  return m;
}
END
echo 'from setuptools import *; setup(name="answer", ext_modules=[Extension("answer", ["answer.c"])])' >setup.py
pip wheel --quiet --no-build-isolation --no-index . 2>&1

python3 -m venv ~/a
~/a/bin/python -m pip install --quiet --no-index answer-*.whl 2>&1
test "$(~/a/bin/python -c 'import answer; print(answer.value)')" = 42

uv venv --quiet --offline --python 3.12
uv pip install --quiet --offline answer-*.whl
uv run --offline python -c 'import answer, sqlite3, ssl; print(answer.value)'
