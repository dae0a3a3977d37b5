# SPDX-License-Identifier: Apache-2.0
"""The commands that the README and the first page of the manual show, and the manual's links."""
import re
import subprocess

import pytest

# This very test is part of the first, and the second would change the machine.
NOT_RUN = re.compile(r"^(\./dev test|sudo )")
# What cmake/Install.cmake puts in share/doc/softdpu.
INSTALLED = re.compile(r"docs/|packaging/github/|\w+\.md$|LICENSE$")


@pytest.mark.parametrize("page", ["README.md", "docs/using/getting-started.md"])
def test_the_commands_run(run, build, source, tmp_path, page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (source / page).read_text(), re.M | re.S)
    lines = [line for block in blocks for line in block.splitlines() if not NOT_RUN.match(line)]
    lines = [re.sub(r"(.*)# exits with (\d+)$", r"status=0; \1 || status=$?; test $status = \2", line)
             for line in lines]
    assert len(lines) > 4
    for name in "dev", "examples":
        (tmp_path / name).symlink_to(source / name)
    done = run("bash", "-exc", "\n".join(lines), cwd=tmp_path, stdin=subprocess.DEVNULL, timeout=300,
               env={"HOME": str(tmp_path), "DEV_BUILD": str(build), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    assert "all recovered byte for byte" in done.stdout and "FAILED" not in done.stdout


def test_links_lead_somewhere_and_the_readme_names_every_page(source):
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    pages = list((source / "docs").rglob("*.md"))
    for page in [*source.glob("*.md"), *pages]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"
            place = target.resolve().relative_to(source.resolve()).as_posix()
            assert INSTALLED.match(place), f"{page.name}: {name} is not installed with the manual"
    readme = (source / "README.md").read_text()
    assert [page.name for page in pages if str(page.relative_to(source)) not in readme] == []
