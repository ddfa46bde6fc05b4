"""eddy-bench as its users run it. Nothing here depends on how fast anything is."""

import csv
import io
import json
import os
import pty
import select
import shutil
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

BENCH = Path(os.environ["EDDY_BENCH"])
BRIEF = ("--repeats=1", "--duration=1")
ONE_ROW = (*BRIEF, "-b", "default", "-w", "deferred", "-s", "10")
SVG = "{http://www.w3.org/2000/svg}"


def run(*arguments, program=BENCH, limits=None, env=None, **options):
    command = [str(program), *map(str, arguments)]
    if limits:
        command = ["sh", "-c", limits + ' && exec "$@"', "sh", *command]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    env = {**os.environ, "EDDY_BACKEND": "", "LD_LIBRARY_PATH": library_path(), **(env or {})}
    return subprocess.run(command, encoding="utf-8", timeout=200, env=env, check=False, **options)


def library_path():
    """Copies of the programs lose their way to the build folder's libeddy."""
    folders = [os.environ["EDDY_LIBRARY_DIR"], os.environ.get("LD_LIBRARY_PATH")]
    return ":".join(filter(None, folders))


def reject_constant(name):
    raise ValueError(f"{name} isn't JSON")


def parse(text):
    return json.loads(text, parse_constant=reject_constant)


class BenchTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def output(self, *arguments, **options):
        result = run(*arguments, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def report(self, *arguments, **options):
        return parse(self.output("--json", *arguments, **options))

    def refusal(self, status, *arguments, **options):
        result = run(*arguments, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertFalse(result.stdout)
        return result.stderr

    def available(self, group):
        lines = self.output("--list-backends", "-b", group).splitlines()
        return [line.split()[0] for line in lines if "unavailable" not in line]

    def install(self, **scripts):
        """Lays out a prefix with eddy's helper, and these shell scripts as helpers."""
        program = self.folder / "a/b/prefix/bin/eddy-bench"
        program.parent.mkdir(parents=True)
        helpers = (program.parent / os.environ["EDDY_BENCH_HELPERS"]).resolve()
        if self.folder.resolve() not in helpers.parents:
            self.skipTest("libexecdir is far outside the prefix")
        helpers.mkdir(parents=True, exist_ok=True)
        shutil.copy(BENCH, program)
        shutil.copy(BENCH.with_name("eddy-bench-eddy"), helpers)
        for library, script in scripts.items():
            helper = helpers / f"eddy-bench-{library}"
            helper.unlink(missing_ok=True)
            helper.write_text(f'#!/bin/sh\n[ $# = 1 ] && exec echo "ready 9.9"\n{script}\n')
            helper.chmod(0o755)
        return program


def answering(*values, last="done"):
    """A helper that gives these figures in turn."""
    loop = f"for v in {' '.join(map(str, values))}; do read -r _ || break; echo value $v; done"
    return f"echo ready; {loop}; cat >/dev/null; printf '%s\\n' '{last}'"


class Options(BenchTest):
    def test_help_and_manual_name_everything(self):
        manual = (Path(__file__).parents[2] / "bench/eddy-bench.1").read_text()
        manual = manual.replace("\\-", "-")
        words = self.output("--help").split()
        options = [word for word in words if word.startswith("--")]
        listing = self.output("--list-workloads").splitlines()
        workloads = [line.split()[0] for line in listing if not line.startswith(" ")]
        self.assertIn("--svg", options)
        self.assertIn("chain", workloads)
        for name in options + workloads:
            self.assertIn(name, manual)

    def test_version(self):
        self.assertRegex(self.output("--version"), r"^eddy-bench \d+\.\d+\.\d+\n$")

    def test_wrong_command_lines_name_the_cause(self):
        for arguments, cause in [
            (["--frobnicate"], "'--frobnicate'"),
            (["-qZ"], "'-Z'"),
            (["--json=yes"], "--json takes no value"),
            (["--sizes"], "--sizes needs a value"),
            (["--backends", " , "], "--backends needs a value"),
            (["chain"], "unexpected argument 'chain'"),
            (["-b", "epol"], "unknown backend 'epol'; choose from .*epoll"),
            (["-p", "poll"], "unknown peer 'poll'; choose from native-libev"),
            (["-w", "chain,timers"], "unknown workload 'timers'; choose from .*chain"),
            (["-w", "x" * 100], "too long"),
            (["-s", "0"], "--sizes needs a whole number from 1 to 10000000, not '0'"),
            (["-s", "-5"], "not '-5'"),
            (["-s", "1.5k"], "not '1.5k'"),
            (["-s", "11M"], "not '11M'"),
            (["-s", "9" * 30], "--sizes needs"),
            (["-s", ",".join(map(str, range(1, 40)))], "at most 32"),
            (["-r", "1,2"], "--repeats takes one number"),
            (["-t", "1k"], "--threads needs"),
            (["-w", "chain", "-s", "5", "-a", "6"], "--active 6 is more than"),
            (["--json", "--csv"], "only one of"),
            (["--details", "--summary"], "only one of"),
            (["-w", "signal", "--svg", self.folder / "x.svg"], "chain workload"),
        ]:
            with self.subTest(arguments):
                self.assertRegex(self.refusal(2, *arguments), cause)

    def test_names_and_lists_as_typed(self):
        backend = self.available("default")[0]
        names = ("timer-restart", "deferred")
        report = self.report(
            *BRIEF, "-b", f" {backend.upper()} ,", "-w", "Timer_Restart\r\n", "-w", "DEFER*",
            "-s", "1K 10,10",
        )
        self.assertEqual(
            [(entry["backend"], entry["workload"], entry["size"]) for entry in report["results"]],
            [(backend, name, size) for name in names for size in (10, 1000)],
        )

    def test_active_and_threads(self):
        report = self.report(
            *BRIEF, "-b", "default", "-w", "post,chain", "-s", "2,8", "-a", "1,4", "-t", "3"
        )
        self.assertEqual(
            [(row["workload"], row["size"], row["active"]) for row in report["rows"]],
            [("post", 3, 0), ("chain", 2, 1), ("chain", 8, 1), ("chain", 8, 4)],
        )

    def test_the_largest_sizes_run_only_when_their_workload_is_named(self):
        program = self.install(eddy=answering(1))
        for arguments, largest in [((), 100_000), (("-w", "timer-restart"), 1_000_000)]:
            rows = self.report(*BRIEF, "-b", "default", *arguments, program=program)["rows"]
            sizes = [row["size"] for row in rows if row["workload"] == "timer-restart"]
            self.assertEqual(max(sizes), largest)

    def test_quick_runs_every_workload_that_is_named(self):
        arguments = (*BRIEF, "--quick", "-b", "default", "-w", "deferred,emit,pipe")
        rows = self.report(*arguments, program=self.install(eddy=answering(1)))["rows"]
        self.assertCountEqual(
            [(row["workload"], row["size"]) for row in rows],
            [("deferred", 1000), ("emit", 1), ("pipe", 64)],
        )

    def test_an_option_that_no_workload_takes_is_reported(self):
        program = self.install(eddy=answering(1))
        for workloads, ignored in [
            ("signal,udp-echo", ["--sizes", "--threads", "--active"]),
            ("threads-echo", ["--sizes", "--active"]),
            ("post,chain", []),
        ]:
            arguments = (*BRIEF, "-b", "default", "-w", workloads, "-s2", "-t2", "-a2")
            warnings = run(*arguments, program=program).stderr.splitlines()
            self.assertEqual([line.split()[1] for line in warnings], ignored)

    def test_peers_none_leaves_the_backends(self):
        report = self.report(*BRIEF, "-p", "none", "-w", "deferred", "-s", "1")
        self.assertEqual([entry["backend"] for entry in report["results"]], self.available("eddy"))


class Workloads(BenchTest):
    def test_every_backend_runs_every_workload_beside_the_peers_that_have_it(self):
        report = self.report(*BRIEF, "-s", "12", "-a", "3", "-t", "2")
        listing = self.output("--list-workloads").splitlines()
        workloads = [line.split()[0] for line in listing if not line.startswith(" ")]
        peers = {"native-libev", "native-libevent", "native-libuv"} & set(self.available("peers"))
        measured = {(entry["backend"], entry["workload"]) for entry in report["results"]}
        for workload in workloads:
            if workload in ("lines", "name-connect-known"):
                rivals = peers & {"native-libevent"}
            elif workload.startswith("emit"):
                rivals = {"native-glib"} & set(self.available("peers"))
            elif workload.startswith(("job", "spawn", "udp-", "file-", "watch-", "name-")):
                rivals = peers & {"native-libuv"}
            else:
                rivals = peers
            for backend in [*self.available("eddy"), *rivals]:
                self.assertIn((backend, workload), measured)
        for entry in report["results"]:
            self.assertIn(entry["unit"], ("ns", "us", "bytes"))
            if entry["unit"] == "ns":
                self.assertGreater(entry["value"], 0, entry)

    def test_the_floor_and_one_write_each_serve_too(self):
        extras = {"bare-epoll", "native-libuv-each"} & set(self.available("peers"))
        report = self.report(*BRIEF, "-w", "small-writes", "-s", "1")
        self.assertLessEqual(extras, {entry["backend"] for entry in report["results"]})

    def test_connections_fit_the_limit_that_was_checked(self):
        arguments = (*BRIEF, "-b", "eddy", "-w", "echo*,small-writes,connect*", "-s", "100")
        report = self.report(*arguments, limits="ulimit -n 132")
        self.assertEqual(len(report["rows"]), 6)

    def test_repeats_beyond_one_process(self):
        (entry,) = self.report(*ONE_ROW, "--repeats=7")["results"]
        self.assertEqual(len(entry["samples"]), 7)
        self.assertEqual(entry["value"], sorted(entry["samples"])[3])


class Formats(BenchTest):
    def test_json_describes_the_machine(self):
        report = self.report(*ONE_ROW)
        self.assertIn(os.uname().release, report["kernel"])
        self.assertTrue(report["cpu"])
        self.assertIn(report["versions"]["eddy"], self.output("--version"))

    def test_csv(self):
        (record,) = csv.DictReader(io.StringIO(self.output("--csv", *ONE_ROW)), strict=True)
        self.assertNotIn(None, [*record, *record.values()])
        self.assertEqual([record[key] for key in ("workload", "size")], ["deferred", "10"])
        self.assertGreater(float(record["value"]), 0)
        self.assertIn(os.uname().release, record["kernel"])

    def test_svg_has_a_point_for_each_figure(self):
        chart = self.folder / "chart.svg"
        report = self.report(*BRIEF, "-b", "eddy", "-w", "chain", "-s", "2,20", "--svg", chart)
        root = ElementTree.parse(chart).getroot()
        points = root.findall(SVG + "circle")
        self.assertEqual(len(points), len(report["results"]))
        for point in points:
            self.assertTrue(0 < float(point.get("cx")) < float(root.get("width")))
            self.assertTrue(0 < float(point.get("cy")) < float(root.get("height")))

    def test_the_chart_is_written_when_nobody_reads_the_table(self):
        chart = self.folder / "chart.svg"
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        sizes = ",".join(map(str, range(2, 30)))
        program = self.install(eddy=answering(1))
        arguments = ("--json", "-b", "poll", "-w", "chain", "-s", sizes, "--svg", chart)
        run(*BRIEF, *arguments, program=program, stdout=writer)
        self.assertEqual(len(ElementTree.parse(chart).findall(SVG + "circle")), 28)

    def test_statistics_ratio_and_winner(self):
        program = self.install(libuv=answering(50, 10, 30, 20, 40), libev=answering(*[90] * 5))
        arguments = ("-b", "libuv,native-libev", "-w", "deferred", "-s", "10")
        table = self.output(*arguments, program=program, env={"LC_ALL": "C"})
        self.assertRegex(table, r"native-libev +90\.0 ns +\+-0\.0% +#{20} 3\.00x\n")
        self.assertRegex(table, r"native-libuv +30\.0 ns +\+-33\.3% +#{7} +winner\n")

        report = self.report(*arguments, "-b", "default", "-d", "1", program=program)
        (row,) = report["rows"]
        self.assertEqual(row["best_peer"], "native-libuv")
        self.assertAlmostEqual(row["ratio"] * report["results"][0]["value"], 30, delta=0.1)

    def test_summary_names_both_sides(self):
        program = self.install(libuv=answering(*[1e-3] * 5), libev=answering(*[90] * 5))
        arguments = ("--summary", "-b", "poll,libuv,native-libev", "-w", "signal", "-d", "1")
        summary = self.output(*arguments, program=program)
        self.assertRegex(summary, r"unit +poll +best peer")
        self.assertRegex(summary, r"signal .* native-libuv +the peer\n")

    def test_a_comma_in_a_number_is_explained(self):
        self.assertIn("1k", self.refusal(2, "-s", "1,000"))

    def test_a_tie_has_no_winner(self):
        program = self.install(
            eddy=answering(11, 12.5, 13),
            libuv=answering(10, 12, 14),
            libev=answering(11, 13, 15),
            libevent=answering(36, 36, 900),
        )
        arguments = ("-b", "default,libuv,native-libev,native-libevent", "-w", "signal", "-r", "3")
        table = self.output(*arguments, program=program)
        self.assertRegex(table, r"native-libuv .* tie\n")
        self.assertRegex(table, r"native-libev .* tie\n")
        self.assertRegex(table, r"native-libevent .* 3\.00x\n")
        self.assertRegex(table, r"ties with the best peer, native-libuv")
        self.assertRegex(table, r"signal .* 0\.96x= +native-libuv +tie\n")
        self.assertTrue(self.report(*arguments, program=program)["rows"][0]["tie"])

    def test_every_panel_of_the_chart_has_the_same_scales(self):
        program = self.install(eddy="echo ready; read -r _; echo value $(($3 * 1000)); echo done")
        chart = self.folder / "chart.svg"
        arguments = ("-b", "poll,select", "-w", "chain", "-s", "2,20,200", "-a", "1,10")
        self.output(*BRIEF, *arguments, "--svg", chart, program=program)
        root = ElementTree.parse(chart).getroot()
        places = {}
        for shape in root:
            if shape.get("class") == "panel":
                left, top = float(shape.get("x")), float(shape.get("y"))
            elif shape.tag == SVG + "circle":
                place = (round(float(shape.get("cx")) - left), round(float(shape.get("cy")) - top))
                places.setdefault(shape[0].text.split()[1], []).append(place)
        self.assertEqual([len(found) for found in places.values()], [2, 4, 4])
        self.assertEqual([len(set(found)) for found in places.values()], [1, 1, 1])

    def test_progress_only_on_a_terminal(self):
        self.assertEqual(run(*ONE_ROW).stderr, "")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.report(*ONE_ROW, stderr=theirs)
        os.set_blocking(ours, False)
        self.assertIn("deferred, 10 callbacks", os.read(ours, 4096).decode())


def counts_cpu_time():
    path = Path("/proc/stat")
    return path.exists() and path.read_text(encoding="ascii").split()[1] != "0"


class Advice(BenchTest):
    """advice.c tests the judgement itself, where no real machine can be busy."""

    def test_the_advice_comes_first_and_the_rest_fits_two_screens(self):
        program = self.install(eddy=answering(10), libuv=answering(30))
        arguments = (*BRIEF, "-b", "default,poll,select,libuv", "-s", "12")
        lines = self.output(*arguments, program=program).splitlines()
        self.assertEqual(
            lines[0], f"Advice: keep the default backend, {self.available('default')[0]}."
        )
        self.assertLess(len(lines), 70)
        self.assertLessEqual(max(len(line) for line in lines if " CPUs" not in line), 80)
        self.assertIn(["post*", "3", "0", "0", "3.00x"], [line.split() for line in lines])
        self.assertIn("--details", lines[-1])

    def test_details_are_an_option_away(self):
        program = self.install(eddy=answering(10))
        arguments = (*BRIEF, "-b", "poll,select", "-w", "deferred", "-s", "1,2,3,4,5,6,7,8")
        self.assertNotIn("\n  select ", self.output(*arguments, program=program))
        details = self.output("--details", *arguments, program=program)
        self.assertEqual(details.count("\n  select "), 8)

    def test_an_ignored_variable_is_named(self):
        result = run("--json", *ONE_ROW, env={"EDDY_BACKEND": "select"})
        self.assertRegex(result.stderr, "EDDY_BACKEND .* ignored")
        self.assertEqual(parse(result.stdout)["rows"][0]["backend"], self.available("default")[0])

    @unittest.skipUnless(counts_cpu_time(), "/proc/stat has no count of CPU time")
    def test_other_programs_are_noticed(self):
        """The helper answers once this process, which is no part of eddy-bench, has worked."""
        program = self.install(eddy=WAITING_FOR_WORK)
        with ThreadPoolExecutor() as pool:
            started = time.monotonic()
            pool.submit(work_between, *make_pipes(self.folder), 0.3)
            report = self.report(*ONE_ROW, program=program, cwd=self.folder)
            capacity = (time.monotonic() - started) * report["cpu_count"]
        self.assertGreater(report["other_load"], 0.15 / capacity - 0.001)
        if capacity < 0.9:
            self.assertTrue(report["busy"])


WAITING_FOR_WORK = "echo ready; read -r _; echo >start; read -r _ <end; echo value 1; echo done"


def make_pipes(folder):
    """Both ends are open, so that opening never blocks."""
    paths = [folder / "start", folder / "end"]
    for path in paths:
        os.mkfifo(path)
    return [os.open(path, os.O_RDWR) for path in paths]


def work_between(start, end, seconds):
    select.select([start], [], [], 60)
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass
    os.write(end, b"\n")


class Failures(BenchTest):
    def test_a_low_soft_limit_is_raised(self):
        arguments = (*BRIEF, "-b", "default", "-w", "chain", "-s", "100")
        report = self.report(*arguments, limits="ulimit -Sn 40")
        self.assertEqual(len(report["results"]), 1)

    def test_a_low_hard_limit_is_named(self):
        arguments = (*BRIEF, "-b", "default", "-w", "chain")
        cause = r"file descriptors, but the limit on open files is \d+"
        self.assertRegex(self.refusal(1, *arguments, limits="ulimit -n 16"), cause)
        self.assertRegex(self.refusal(1, *arguments, "-s", "500", limits="ulimit -n 300"), cause)
        report = self.report(*arguments, limits="ulimit -n 300")
        self.assertEqual([row["size"] for row in report["rows"]], [100])
        self.assertRegex(report["left_out"][0]["reason"], cause)

    def test_a_run_without_figures_fails(self):
        result = run(*BRIEF, "-b", "default", "-w", "spawn", "-s", "3000000")
        self.assertEqual(result.returncode, 1)
        self.assertIn("nothing could be measured", result.stderr)

    def test_unwritable_output(self):
        path = self.folder / "missing/chart.svg"
        self.assertIn(str(path), self.refusal(1, "-w", "chain", "-s", "2", "--svg", path))
        with open(os.devnull, encoding="utf-8") as read_only:
            self.assertIn("standard output", self.refusal(1, "--help", stdout=read_only))

    def test_a_missing_peer_is_explained(self):
        program = self.install()
        table = self.output(*ONE_ROW, "-p", "all", program=program)
        self.assertIn("native-libuv: libuv wasn't there when eddy-bench was built", table)
        self.assertIn("unavailable", self.refusal(1, *ONE_ROW, "-p", "libuv", program=program))

    def test_a_bad_helper_loses_its_figure(self):
        reason = 'counted "3" \\ timers'
        program = self.install(
            libuv=answering(1, last="error " + reason),
            libev="echo ready; kill -KILL $$",
        )
        result = run("--json", *ONE_ROW, "-p", "libev,libuv", program=program)
        self.assertEqual(result.returncode, 1)
        report = parse(result.stdout)
        self.assertEqual([entry["library"] for entry in report["results"]], ["eddy"])
        died, miscounted = (omission["reason"] for omission in report["left_out"])
        self.assertIn("died", died)
        self.assertEqual(miscounted, reason)


@unittest.skipUnless(os.environ.get("EDDY_HTTP_TURNS"), "bench/http/compare isn't built")
class Turns(BenchTest):
    def test_a_ratio_is_taken_within_each_round(self):
        helper = self.folder / "helper"
        figures = {"base": (10, 20, 40), "slow": (30, 90, 80), "near": (11, 19, 40)}
        cases = "".join(f"{name}) {answering(*runs)} ;;\n" for name, runs in figures.items())
        helper.write_text(f"#!/bin/sh\ncase $1 in\n{cases}*) echo error no port ;;\nesac\n")
        helper.chmod(0o755)
        result = run(helper, 3, "row", "us", *figures, "bad", program=os.environ["EDDY_HTTP_TURNS"])
        self.assertRegex(result.stdout, r"slow +80\.0 us .* 3\.00x\n +near .* 1\.00x tie\n")
        self.assertIn("bad on row failed: no port", result.stderr)
        self.assertEqual(result.returncode, 1)


class Installation(BenchTest):
    def test_helpers_are_found_through_the_path_and_a_link(self):
        (self.folder / "link").symlink_to(self.install())
        self.report(*ONE_ROW, program="link", env={"PATH": f"/nowhere:{self.folder}"})

    def test_missing_helpers_are_named(self):
        program = shutil.copy(BENCH, self.install().with_name("lone"))
        next(self.folder.rglob("eddy-bench-eddy")).unlink()
        self.assertIn("eddy-bench-eddy is missing", self.refusal(1, program=program))


def count_tests(outcomes):
    """A test counts once, however many of its subtests are among the outcomes."""
    return len({getattr(test, "test_case", test).id() for test, _ in outcomes})


def main():
    result = unittest.main(exit=False).result
    failed = count_tests(result.failures + result.errors)
    skipped = count_tests(result.skipped + result.failures + result.errors) - failed
    with open(os.environ.get("EDDY_TEST_TALLY", os.devnull), "a", encoding="utf-8") as tally:
        print(result.testsRun - failed - skipped, failed, skipped, file=tally)
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    raise SystemExit(main())
