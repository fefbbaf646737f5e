"""A pytest plugin that writes a record for each result. PYTEST_DONT_REWRITE"""
import os
from json import dumps

_folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# A pytest that a test has started fails on purpose.
_nested = "PYTEST_CURRENT_TEST" in os.environ


def pytest_load_initial_conftests(args):
    if "-rfExXp" in args:
        args.remove("-rfExXp")


def pytest_configure(config):
    if _nested or "PYTEST_CURRENT_TEST" in os.environ or hasattr(config, "workerinput"):
        return
    try:
        out = open(os.path.join(_folder, "pytest-%d.jsonl" % os.getpid()), "ab", buffering=0)
    except OSError:
        return
    config.add_cleanup(out.close)
    root = getattr(config, "rootpath", None) or config.rootdir
    config.pluginmanager.register(Recorder(out, os.path.realpath(str(root))))


class Recorder(object):
    def __init__(self, out, root):
        self.out = out
        self.root = root
        self.write("seen", "")

    def write(self, event, nodeid, text=""):
        file, _, name = nodeid.partition("::")
        if len(text) > 4000:
            text = text[:1000] + "\n...\n" + text[-3000:]
        record = {"runner": "pytest", "event": event, "suite": self.root + "/" + file, "name": name, "text": text}
        try:
            self.out.write(dumps(record).encode() + b"\n")
        except (OSError, ValueError):
            pass

    def pytest_collectreport(self, report):
        if report.failed:
            self.write("broken", report.nodeid, str(report.longrepr))

    def pytest_runtest_logstart(self, nodeid):
        self.write("begin", nodeid)

    def pytest_runtest_logfinish(self, nodeid):
        self.write("end", nodeid)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.write("failed", report.nodeid, str(report.longrepr))
        elif report.skipped or hasattr(report, "wasxfail"):
            self.write("skipped", report.nodeid)
        elif report.passed and report.when == "call":
            self.write("passed", report.nodeid)
