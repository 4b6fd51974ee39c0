"""The generator when memory or disk runs out, when it is killed, and in other surroundings."""

import os
import resource
import shutil
import signal
import subprocess

from tool import DERIVC, HERE, OUR_SPEC, SOURCE, ToolTest

FAULTS = os.environ.get("DERIVC_FAULTS")
SCHEMAS = """\
- func: twice(Tensor self) -> Tensor
- func: slope(Tensor self, float by=0.25) -> Tensor
  elementwise: self * by
"""
SPEC = {
    "derivatives.yaml": (HERE / "golden/derivatives.yaml").read_text(),
    "native_functions.yaml": (HERE / "golden/native_functions.yaml").read_text() + SCHEMAS,
    "twice.dv": "def twice(self):\n    return self * self\n",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Faults(ToolTest):
    def setUp(self):
        """Leaves the output of an older spec in `out`."""
        super().setUp()
        self.out = self.folder / "out"
        self.command = ["gen", *self.write(SPEC), "--select", "twice|slope|pad", "--out", "out"]
        self.derivc(*self.command, status=0)
        self.new = contents(self.out)
        self.write({name: text.replace("slope", "ramp") for name, text in SPEC.items()})
        self.derivc(*self.command, status=0)
        self.old = contents(self.out)
        self.write(SPEC)

    def run_with(self, faults, command=None, **options):
        if faults and not FAULTS:
            self.skipTest("the allocator cannot be replaced in this build")
        environment = {**os.environ, "LD_PRELOAD": FAULTS, **faults} if faults else None
        return subprocess.run(
            [DERIVC, *(command or self.command)],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            **options,
        )

    def restore(self):
        shutil.rmtree(self.out)
        self.out.mkdir()
        for name, text in self.old.items():
            (self.out / name).write_bytes(text)

    def fail_each_allocation(self, command, status, step=1):
        expected = self.run_with({"FAILING_ALLOCATION": "0"}, command)
        self.assertEqual(expected.returncode, status, expected.stderr)
        written = contents(self.out)
        allocations = int((self.folder / "counts").read_text().split()[0])
        self.restore()
        failures = 0
        numbers = range(1, allocations + 1, step)
        for number in numbers:
            done = self.run_with({"FAILING_ALLOCATION": str(number)}, command)
            context = f"allocation {number}: {done.stderr}"
            self.assertEqual((self.folder / "counts").read_text().split()[1], "0", context)
            if done.returncode == 2:
                failures += 1
                self.assertRegex(done.stderr, "memory", context)
                self.assertTrue(contents(self.out) == self.old, context)
            else:  # The C library does without a buffer that it cannot get.
                self.assertEqual((done.returncode, done.stdout), (status, expected.stdout), context)
                self.assertTrue(contents(self.out) == written, context)
                self.restore()
        self.assertGreater(failures, len(numbers) / 2)

    def test_each_allocation_of_a_generation_can_fail(self):
        self.fail_each_allocation(self.command, 0)

    def test_each_allocation_of_a_report_can_fail(self):
        mistaken = {"derivatives.yaml": "[]", "twice.dv": "def twice(self):\n    return slef\n"}
        self.fail_each_allocation(["check", *self.write(SPEC | mistaken), "--format", "sarif"], 1)

    def test_each_allocation_of_a_project_and_its_fixes_can_fail(self):
        project = "spec: [derivatives.yaml, ./*.dv]\n"
        script = "def twice(self):\n    return slef\n"
        self.write({"derivc.yaml": project, "derivatives.yaml": "[]", "twice.dv": script})
        self.fail_each_allocation(["check", "--diff"], 1)

    def test_allocations_can_fail_while_twins_are_loaded(self):
        """libyaml makes thousands, in the same few places as for any file."""
        self.fail_each_allocation(["check", *self.write(SPEC)], 0, step=23)

    def assert_whole_files_and_repair(self):
        for name, text in contents(self.out).items():
            self.assertTrue(name not in self.new or text in (self.old[name], self.new[name]), name)
        self.derivc(*self.command, status=0)
        self.assertTrue(contents(self.out) == self.new)
        self.restore()

    def test_a_run_that_is_killed_between_files_is_repaired(self):
        changed = sum(self.old[name] != self.new[name] for name in self.new)
        self.assertGreater(changed, 2)
        for number in range(1, changed + 1):
            done = self.run_with({"FATAL_RENAME": str(number)})
            self.assertEqual(done.returncode, -signal.SIGKILL)
            self.assert_whole_files_and_repair()

    def test_a_full_disk_changes_nothing_and_a_death_in_a_write_is_repaired(self):
        longest = max(len(text) for name, text in self.new.items() if text != self.old[name])
        for size in 0, longest // 2, longest - 1:
            for action in signal.SIG_IGN, signal.SIG_DFL:

                def limit(size=size, action=action):
                    signal.signal(signal.SIGXFSZ, action)
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

                done = self.run_with({}, preexec_fn=limit)
                if action == signal.SIG_IGN:
                    self.assertEqual(done.returncode, 2)
                    self.assertRegex(done.stderr, "cannot write 'out/.*': File too large")
                    self.assertTrue(contents(self.out) == self.old)
                else:
                    self.assertEqual(done.returncode, -signal.SIGXFSZ)
                self.assert_whole_files_and_repair()

    def test_drafts_go_even_if_the_spec_is_changed_back(self):
        self.run_with({"FATAL_RENAME": "1"})
        self.write({name: text.replace("slope", "ramp") for name, text in SPEC.items()})
        self.derivc(*self.command, status=0)
        self.assertEqual(sorted(contents(self.out)), sorted(self.old))

    def test_the_target_of_a_depfile_is_the_last_file_to_appear(self):
        own = {"derivatives.yaml": "[]", "ops.yaml": SCHEMAS, "twice.dv": SPEC["twice.dv"]}
        command = ["gen", *self.write(own), "--extend", "--name", "own", "--out", "own"]
        self.assertEqual(self.run_with({"FATAL_RENAME": "4"}, command).returncode, -signal.SIGKILL)
        target = (self.folder / "own/own_ops.d").read_text().split(":")[0]
        self.assertEqual(list(self.folder.glob("own/*.new")), [self.folder / f"{target}.new"])


class Surroundings(ToolTest):
    def test_the_output_is_the_same_in_any_locale_and_folder(self):
        # In Turkish the decimal point is a comma, and a capital i is not I.
        locale = "tr_TR.ISO-8859-9"
        made = subprocess.run(
            ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", self.folder / locale],
            capture_output=True,
        )
        self.assertEqual(made.returncode, 0, "this needs the sources of the locales")
        moved = self.folder / "a b" / "é"
        shutil.copytree(SOURCE / "runtime/ops", moved / "runtime/ops")
        for name in "derivatives.yaml", "native_functions.yaml":
            shutil.copy(SOURCE / name, moved)
        self.derivc("gen", *OUR_SPEC, "--out", "first", status=0)
        subprocess.run(
            [
                DERIVC,
                "gen",
                *(path.relative_to(SOURCE) for path in OUR_SPEC),
                "--out",
                "./x/second",
            ],
            cwd=moved,
            env={**os.environ, "LOCPATH": self.folder, "LC_ALL": locale, "TZ": "Asia/Tokyo"},
            check=True,
        )
        first, second = contents(self.folder / "first"), contents(moved / "x/second")
        self.assertEqual([name for name in first | second if first[name] != second[name]], [])
