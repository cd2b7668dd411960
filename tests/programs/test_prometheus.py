"""`sdetool serve` and `stat --prometheus`, with the real Prometheus. Everything is on loopback."""
import http.client
import json
import re
import shutil
import signal
import socket
import unittest
import urllib.parse

from common import built
from job_case import JobTest
from sdetool_case import MPIRUN

needs_prometheus = unittest.skipUnless(shutil.which("promtool"), "scripts/test provides Prometheus")
WORK = 'sde_job_work_total{event="Job::work",rank="0"}'
DEPTH = 'sde_job_depth{event="Job::depth",rank="0"}'


def request(port, path="/metrics", method="GET", **options):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, **options)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class PrometheusTest(JobTest):
    def series(self, text):
        pairs = [line.rsplit(" ", 1) for line in text.split("\n") if line and not line.startswith("#")]
        self.assertEqual(len(pairs), len(dict(pairs)), "a series comes twice")
        return {name: float(value) for name, value in pairs}

    def serve(self, *arguments):
        self.server = self.spawn(built("sdetool"), "serve", "--listen", "127.0.0.1:0", *arguments)
        line = self.until(self.server.stderr.readline, lambda text: "serving" in text or not text)
        self.port = int(re.search(r"http://127.0.0.1:(\d+)/metrics", line)[1])

    def scrape(self):
        status, text = request(self.port)
        self.assertEqual(status, 200)
        return self.series(text)


class Text(PrometheusTest):
    def text_of(self, *orders):
        self.sdetool("stat", "--prometheus", "-o", "job.prom", "-p", self.job("start", *orders).pid)
        self.assertEqual([path.name for path in self.dir.glob("job.prom*")], ["job.prom"])
        return (self.dir / "job.prom").read_text()

    def test_counters_gauges_and_what_cannot_be_read(self):
        text = self.text_of("count 12", "set_depth -7")
        self.assertIn(f"# HELP sde_job_work_total Items done.\n# TYPE sde_job_work_total counter\n{WORK} 12\n", text)
        self.assertIn(f"# TYPE sde_job_depth gauge\n{DEPTH} -7\n", text)
        self.assertEqual([name for name in self.series(text) if '"Job::answer"' in name],
                         ['sdetool_doubtful{event="Job::answer",rank="0",reason="unavailable"}'])

    def test_a_histograms_buckets_are_exact(self):
        values = [0, 1, 5, 78, 79, 126, 127, 128, 1022, 1023, 1024, 10**9]
        series = self.series(self.text_of(*(f"record {value}" for value in values)))
        buckets = {float(match[1]): count for name, count in series.items()
                   if (match := re.fullmatch(r'sde_job_latency_distribution_bucket{.*le="(.*)"}', name))}
        self.assertLessEqual({0, 78, 126, 1022, float("inf")}, set(buckets))
        self.assertEqual(buckets, {edge: 10 * sum(value <= edge for value in values) for edge in buckets})
        self.assertEqual([series[f'sde_job_latency_distribution_{part}{{event="Job::latency",rank="0"}}']
                          for part in ("sum", "count")], [10 * sum(values), 10 * len(values)])

    @needs_prometheus
    def test_awkward_names_pass_promtool_and_stay_apart(self):
        text = self.text_of("register_awkward_names", "record 3", "read_itself")
        result = self.run_program("promtool", "check", "metrics", input=text)
        self.assertEqual(result.stdout + result.stderr, "")
        by_label = {re.search(r'event="(.*)",rank', name)[1]: value for name, value in self.series(text).items()
                    if name.startswith("sde_")}
        for label, value in (("a b", 1), ("a.b", 2), ("A_B", 3), ("x_total", 6), ("x", 7), (r'k\"q\\z\nl', 10),
                             (r'\\xff",escaped="true', 11), (r"\\xff", 12), ("größe", 13)):
            self.assertEqual(by_label["Job::" + label], value)

    def test_with_no_command_it_goes_to_stdout(self):
        self.assertEqual(self.series(self.sdetool("stat", "--prometheus", "-p", self.job("start").pid).stdout)[WORK], 0)

    def test_a_failed_run_leaves_the_old_file(self):
        self.write("job.prom", "old")
        self.sdetool("stat", "--prometheus", "-o", "job.prom", "-p", 1 << 30, status=2)
        self.sdetool("stat", "--prometheus", "-o", "job.prom", "--", "./none", status=127)
        self.assertEqual([path.read_text() for path in self.dir.glob("job.prom*")], ["old"])


class Serve(PrometheusTest):
    def see(self, name, value):
        return self.until(self.scrape, lambda series: series.get(name) == value)

    def test_a_process_until_it_ends(self):
        job = self.job("start", "count 5")
        self.serve("-p", job.pid)
        self.assertEqual(self.scrape()[WORK], 5)
        job.order("count 2")
        self.see(WORK, 7)
        job.finish()
        self.assertEqual(self.server.wait(), 0)

    def test_a_total_never_falls_as_workers_end(self):
        self.serve("--published", self.folder)
        self.job("start", "count 1", "set_depth 2", env=self.publishing)
        for place in range(1, 5):
            worker = self.job("start", "count 10", "set_depth 30", f"record {place}", env=self.publishing)
            self.assertEqual(self.see(WORK, 1 + 10 * place)[DEPTH], 32)
            worker.kill() if place % 2 else worker.finish()
            self.assertEqual(self.see(DEPTH, 2)[WORK], 1 + 10 * place)
            self.sdetool("stat", "--published", self.folder, "--prune")
        series = self.scrape()
        self.assertEqual((series[WORK], series['sde_job_latency_distribution_sum{event="Job::latency",rank="0"}']),
                         (41, 100))
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(self.server.wait(), 0)

    def test_a_killed_workers_variable_does_not_hide_the_others(self):
        self.job("start", "send_bytes 5", "read_itself", env=self.publishing).kill()
        self.job("start", "send_bytes 2", env=self.publishing)
        self.serve("--published", self.folder)
        series = self.see('sdetool_doubtful{event="Job::bytes",rank="0",reason="not final"}', 1)
        self.assertGreaterEqual(series['sde_job_bytes_total{event="Job::bytes",rank="0"}'], 2)

    def test_a_sum_that_is_too_large_stays_marked_as_workers_end(self):
        for _ in range(3):
            self.job("start", f"send_bytes {2**62}", "read_itself", env=self.publishing).finish()
        self.serve("--published", self.folder)
        self.see('sdetool_doubtful{event="Job::bytes",rank="0",reason="too large"}', 1)
        self.job("start", "count 7", env=self.publishing)
        self.assertNotIn('sde_job_bytes_total{event="Job::bytes",rank="0"}', self.see(WORK, 7))

    def test_counts_that_may_have_been_lost_are_marked(self):
        jobs = [self.job("start", "count 5") for _ in range(2)]
        self.serve("-p", f"{jobs[0].pid},{jobs[1].pid}")
        doubt = 'sdetool_doubtful{event="Job::work",rank="0",reason="not final"}'
        self.assertNotIn(doubt, self.scrape())
        jobs[1].finish()
        self.assertEqual(self.see(doubt, 1)[WORK], 10)

    def test_only_get_of_metrics(self):
        self.serve("-p", self.job("start").pid)
        for method in "POST", "PUT", "DELETE", "HEAD":
            self.assertEqual(request(self.port, method=method)[0], 405)
        self.assertEqual(request(self.port, "/")[0], 404)

    def test_slow_huge_and_many_requests_keep_nobody_out(self):
        self.serve("-p", self.job("start", "count 5").pid)
        for _ in range(200):
            idle = socket.create_connection(("127.0.0.1", self.port))
            self.addCleanup(idle.close)
            idle.sendall(b"GET /met")
        self.assertEqual(self.scrape()[WORK], 5)
        idle.sendall(b"rics HTTP/1.0\r\n\r\n")  # the newest was not timed out to make room
        self.assertIn(b" 200 ", idle.recv(100))
        for start in b"GET /metrics HTTP/1.1\r\nX: ", b"POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n":
            with socket.create_connection(("127.0.0.1", self.port), timeout=60) as huge:
                huge.sendall(start)
                with self.assertRaises(ConnectionError):
                    for _ in range(1000):
                        huge.sendall(b"x" * (1 << 20))
        self.assertEqual(self.scrape()[WORK], 5)

    def test_addresses(self):
        self.serve("--published", self.folder)
        for address, words in ((f"127.0.0.1:{self.port}", "Choose another port"), ("127.0.0.1", "ADDRESS:PORT"),
                               ("127.0.0.1:70000", "ADDRESS:PORT")):
            result = self.sdetool("serve", "--listen", address, "--", "touch", "ran", status=2)
            self.assertIn(words, result.stderr)
        self.assertFalse((self.dir / "ran").exists())
        alone = self.spawn(built("sdetool"), "serve", "--listen", ":0", "--published", self.folder)
        self.assertIn("http://127.0.0.1:", alone.stderr.readline())

    def test_the_command_gets_neither_the_socket_nor_the_libraries(self):
        result = self.sdetool("serve", "--listen", ":0", "--", "sh", "-c", "ls -l /proc/$$/fd; cat /proc/$$/maps; exit 3",
                              status=3, input="")
        self.assertIn("libsde-agent", result.stdout)
        self.assertNotRegex(result.stdout, "socket:|eventpoll|microhttpd|ncurses")

    @needs_prometheus
    def test_prometheus_scrapes_a_job_of_four_ranks(self):
        self.serve("--", *MPIRUN, self.program, "start", "count_by_rank 1000003", "record 100", "wait_for_file")
        self.write("config.yml", json.dumps({"global": {"scrape_interval": "200ms"}, "scrape_configs": [
            {"job_name": "job", "static_configs": [{"targets": [f"127.0.0.1:{self.port}"]}]}]}))
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        self.spawn("prometheus", "--config.file=config.yml", "--storage.tsdb.path=data", "--log.level=error",
                   f"--web.listen-address=127.0.0.1:{port}")

        def query(expression):
            try:
                status, text = request(port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            except ConnectionError:
                return None
            return status == 200 and {each["metric"].get("rank"): each["value"][1]
                                      for each in json.loads(text)["data"]["result"]}
        self.until(lambda: query("sum(sde_job_latency_distribution_count)"), lambda result: result == {None: "40"})
        self.assertEqual(query("sum(sde_job_work_total)"), {None: "10000030"})
        self.assertEqual(query('sde_job_work_total{event="Job::work"}'),
                         {str(rank): str(1000003 * (rank + 1)) for rank in range(4)})
        median = query("histogram_quantile(0.5, sum by (le) (sde_job_latency_distribution_bucket))")
        self.assertAlmostEqual(float(median[None]), 100, delta=10)
        self.write("go on", "")
        self.assertEqual(self.server.finish(), 0)


if __name__ == "__main__":
    unittest.main()
