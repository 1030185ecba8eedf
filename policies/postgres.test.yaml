cases:
  - { name: a query, tool: query, args: { sql: "SELECT id, updated_at\nFROM orders;" }, expect: allow }
  - { name: a common table expression, tool: query, args: { sql: with a as (select 1) select * from a }, expect: allow }
  - { name: a change, tool: query, args: { sql: DROP TABLE orders }, expect: deny }
  - { name: leaving the server's read-only transaction, tool: query, args: { sql: "select 1; COMMIT; DROP TABLE orders" }, expect: deny }
  - { name: a second line, tool: query, args: { sql: "select 1;\ndrop table orders" }, expect: deny }
  - { name: a comment in front, tool: query, args: { sql: "/* select */ drop table orders" }, expect: deny }
  - { name: a change inside WITH, tool: query, args: { sql: with gone as (delete from orders returning *) select * from gone }, expect: deny }
  - { name: EXPLAIN ANALYZE runs its statement, tool: query, args: { sql: explain analyze update orders set paid = true }, expect: deny }
  - { name: SELECT INTO makes a table, tool: query, args: { sql: select * into copy from orders }, expect: deny }
  - { name: the server's files, tool: query, args: { sql: "select pg_read_file('/etc/passwd')" }, expect: deny }
  - { name: a name in Unicode escapes, tool: query, args: { sql: 'select U&"pg_r\0065ad_file"(1)' }, expect: deny }
  - { name: a list of statements, tool: query, args: { sql: [select 1, drop table orders] }, expect: deny }
  - { name: a table's schema, resource: "postgres://db:5432/orders/schema", expect: allow }
  - name: sixty a minute
    steps:
      - { tool: query, args: { sql: select 1 }, times: 60, expect: allow }
      - { tool: query, args: { sql: select 1 }, expect: limited }
