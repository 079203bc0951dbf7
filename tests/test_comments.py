"""psql can explain each object of the extension."""

# An array type or a cast is explained by its element or its function, and a family by its class.
COMMENTS = """
    SELECT pg_describe_object(classid, objid, 0), obj_description(objid, relname)
    FROM pg_depend JOIN pg_class ON pg_class.oid = classid
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'graphhash')
          AND relname NOT IN ('pg_cast', 'pg_opfamily')
          AND (relname, objid) NOT IN (SELECT 'pg_type', typarray FROM pg_type)"""


def uncommented(db):
    return sorted(name for name, comment in db.execute(COMMENTS) if not comment)


def test_every_function_operator_and_type_has_a_comment(db):
    assert uncommented(db) == [], "add a COMMENT to the install script and to the upgrade step"


def test_a_missing_comment_is_noticed(db):
    before = uncommented(db)
    db.execute("""
        COMMENT ON FUNCTION node_count IS NULL;
        COMMENT ON OPERATOR ~= (labelgraph, labelgraph) IS NULL;
        COMMENT ON TYPE graph_ball IS NULL""")
    assert set(uncommented(db)) - set(before) == {
        "function node_count(nodematrix)",
        "operator ~=(labelgraph,labelgraph)",
        "type graph_ball",
    }


def test_psql_shows_them(server, db):
    commands = r"--command=\df+ graph_node_count", r"--command=\do ~="
    shown = server.run("psql", "--no-psqlrc", *commands, db.info.dbname)
    assert "the number of nodes" in shown and "is isomorphic to" in shown
