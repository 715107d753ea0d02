"""A new project builds against an installation, passes its own test and submits."""

from package.starter import follow_readme


def test_with_find_package(headrace, prefix, use_installation):
    use_installation(prefix)
    headrace.environment |= {"CMAKE_PREFIX_PATH": str(prefix), "CMAKE_BUILD_PARALLEL_LEVEL": "2"}
    follow_readme(headrace)


def test_new_never_overwrites(headrace):
    mine = headrace.write("weir/main.cc", "mine")
    assert "already there" in headrace.fails("new", "weir")
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_text() == "mine"
