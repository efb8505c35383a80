"""Records the results of pytest and unittest. PYTEST_DONT_REWRITE

PYTEST_PLUGINS would make pytest fail in a command that replaces PYTHONPATH, so this module registers itself
when a runner is imported. It imports only modules that Python has loaded at startup, because a project may
have its own module named like one of the standard library's.
"""

import os
import sys

REPORTS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
RESULTS = os.path.join(REPORTS, "results", os.urandom(8).hex() + ".jsonl")

# An exit code of pytest.
NO_TESTS_COLLECTED = 5

# The run that is being recorded. A run that starts during it belongs to a test.
outermost = None


def record(file, titles, status, os_open=os.open, write=os.write, close=os.close):
    """Writes one result at once. The default arguments keep working while a test mocks the os module."""

    def quote(text):
        return '"%s"' % "".join("\\u%04x" % ord(c) if c < " " or c in '"\\' else c for c in str(text))

    fields = ['"titles":[%s]' % ",".join(map(quote, titles)), '"status":' + quote(status)]
    if file:
        fields.append('"file":' + quote(file))
    try:
        output = os_open(RESULTS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        write(output, ("{%s}\n" % ",".join(fields)).encode("utf-8", "replace"))
        close(output)
    except OSError:
        pass


def restore_environment():
    """Removes what `prepareReporters` added, so that the programs that tests start run without reporters."""

    def without(name, folder):
        entries = os.environ.get(name, "").split(os.pathsep)
        return os.pathsep.join(entry for entry in entries if entry != os.path.join(REPORTS, folder))

    preload = '--require="%s"' % os.path.join(REPORTS, "node_modules", "preload.cjs")
    options = os.environ.get("NODE_OPTIONS", "")
    restored = {
        "NODE_OPTIONS": options.replace(" " + preload, "").replace(preload + " ", "").replace(preload, ""),
        "PYTHONPATH": without("PYTHONPATH", "python"),
        "PATH": without("PATH", "bin"),
        "RUBYOPT": " ".join(word for word in os.environ.get("RUBYOPT", "").split(" ") if "ralph_reporter" not in word),
        "RUBYLIB": without("RUBYLIB", "ruby"),
        "PHP_INI_SCAN_DIR": without("PHP_INI_SCAN_DIR", "php"),
    }
    for name, value in restored.items():
        if value:
            os.environ[name] = value
        elif os.environ.get(name):
            del os.environ[name]


def left_out_files():
    """The test files that `leaveOutTestFiles` has listed. Python's runners load all files into one process."""
    if os.path.exists(os.path.join(REPORTS, "only-if-isolated")):
        return set()
    try:
        with open(os.path.join(REPORTS, "left-out"), encoding="utf-8") as listing:
            return set(listing.read().split("\n"))
    except OSError:
        return set()


class PytestReporter:
    def __init__(self, root):
        self.root = root
        self.statuses = {}
        self.skipped = set()

    def record(self, nodeid, status):
        file, *titles = nodeid.split("::")
        record(os.path.join(self.root, file), titles, status)

    def pytest_collection_modifyitems(self, items):
        def file_of(item):
            return os.path.realpath(os.path.join(self.root, item.nodeid.split("::")[0]))

        left_out = left_out_files()
        self.skipped = left_out and left_out.intersection(map(file_of, items))
        if self.skipped:
            items[:] = [item for item in items if file_of(item) not in self.skipped]
        for file in self.skipped:
            record(file, [], "skipped")

    def pytest_sessionfinish(self, session):
        if self.skipped and session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0

    def pytest_collectreport(self, report):
        if report.failed:
            self.record(report.nodeid, "error")

    def pytest_runtest_logreport(self, report):
        """Combines the reports of a test's setup, subtests, call and teardown."""
        status = self.statuses.pop(report.nodeid, None)
        is_subtest = hasattr(report, "context")
        if report.outcome == "rerun":
            return
        if report.failed:
            status = "failed"
        elif status is None and not is_subtest and (report.skipped or report.when == "call"):
            status = "skipped" if report.skipped or hasattr(report, "wasxfail") else "passed"
        # When a worker of pytest-xdist crashes, its test gets one report, for no phase.
        if report.when in ("setup", "call"):
            self.statuses[report.nodeid] = status
        elif status:
            self.record(report.nodeid, status)


def pytest_addoption():
    # This is the first hook that pytest calls, before any conftest.py.
    restore_environment()


def pytest_configure(config):
    global outermost
    if outermost is not None or hasattr(config, "workerinput"):
        return
    outermost = config
    config.option.continue_on_collection_errors = True
    root = getattr(config, "rootpath", None) or config.rootdir
    config.pluginmanager.register(PytestReporter(str(root)))


def pytest_unconfigure(config):
    global outermost
    if outermost is config:
        outermost = None


def patch_pytest(module):
    module.default_plugins += (__name__,)


def record_unittest(test, status):
    kind = type(test)
    if kind.__name__ == "_FailedTest":
        return record(None, [test._testMethodName], "error")
    if kind.__name__ == "_ErrorHolder":
        return status == "failed" and record(None, [test.id()], "error")
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file and test.id().startswith(kind.__module__ + ".") and kind.__module__ not in ("doctest", "unittest.case"):
        return record(os.path.abspath(file), test.id()[len(kind.__module__) + 1 :].split(".", 1), status)
    return record(None, [test.id()], status)


def watch_unittest(result):
    # The status of the running test. A test with subtests gets several outcomes.
    statuses = {}

    def after(name, action):
        method = getattr(result, name)

        def hook(*args, **options):
            value = method(*args, **options)
            try:
                action(*args)
            except Exception:
                pass
            return value

        setattr(result, name, hook)

    def outcome(status):
        def note(test, *_):
            if type(test).__name__ == "_SubTest":
                # A test with a skipped subtest gets no outcome of its own, though the rest of it ran.
                statuses[id(test.test_case)] = statuses.get(id(test.test_case)) or "passed"
            elif id(test) not in statuses:
                record_unittest(test, status)
            elif statuses[id(test)] != "failed":
                statuses[id(test)] = status

        return note

    def stop_test(test):
        status = statuses.pop(id(test))
        if status:
            record_unittest(test, status)

    def stop_run():
        global outermost
        outermost = None

    after("startTest", lambda test: statuses.setdefault(id(test)))
    after("addSuccess", outcome("passed"))
    for name in ("addFailure", "addError", "addUnexpectedSuccess"):
        after(name, outcome("failed"))
    for name in ("addSkip", "addExpectedFailure"):
        after(name, outcome("skipped"))
    after("addSubTest", lambda test, _, error: error and outcome("failed")(test))
    after("stopTest", stop_test)
    after("stopTestRun", stop_run)


def patch_unittest(module):
    make_result, parse_args = module.TextTestRunner._makeResult, module.TestProgram.parseArgs

    def _makeResult(self):
        global outermost
        result = make_result(self)
        if outermost is None and isinstance(result, module.TestResult):
            outermost = result
            restore_environment()
            watch_unittest(result)
        return result

    def parseArgs(self, argv):
        restore_environment()
        return parse_args(self, argv)

    def loadTestsFromModule(self, tests, *args, **options):
        file = os.path.realpath(getattr(tests, "__file__", None) or "")
        if outermost is not None or file not in left_out:
            return load_tests(self, tests, *args, **options)
        record(file, [], "skipped")
        return self.suiteClass()

    module.TextTestRunner._makeResult, module.TestProgram.parseArgs = _makeResult, parseArgs
    left_out, load_tests = left_out_files(), module.TestLoader.loadTestsFromModule
    if left_out:
        module.TestLoader.loadTestsFromModule = loadTestsFromModule


class ImportWatcher:
    """Patches each runner's module just after Python has imported it."""

    patches = {"_pytest.config": patch_pytest, "unittest": patch_unittest}

    def find_spec(self, name, path=None, target=None):
        patch = self.patches.get(name)
        if not patch:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        # Other kinds of loader are shared between modules.
        if not spec or type(spec.loader).__name__ != "SourceFileLoader":
            return spec

        def exec_module(module):
            del spec.loader.exec_module
            spec.loader.exec_module(module)
            try:
                patch(module)
            except Exception:
                pass

        spec.loader.exec_module = exec_module
        return spec


def install():
    sys.meta_path.insert(0, ImportWatcher())
