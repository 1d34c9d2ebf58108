-- A cache of schema 1, as a dump.
PRAGMA application_id = 1953853029;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE builds ( id INTEGER PRIMARY KEY, job TEXT NOT NULL, sources TEXT NOT NULL, outcome TEXT NOT NULL, summary TEXT, log TEXT, cubin TEXT, code TEXT NOT NULL, entries TEXT NOT NULL, registers INTEGER NOT NULL, spill_bytes INTEGER NOT NULL, notes TEXT NOT NULL, used_at INTEGER NOT NULL);
INSERT INTO "builds" VALUES(1,'0123456789abcdef0123456789abcdef','{"k.cu": "d87f6914ee2e62d4edfea922e8beb8ba"}','ok',NULL,NULL,'4d499b1547ef84f92274995a39f15bad','0123456789abcdef0123456789abcdef','[{"symbol": "_Z1kPf", "parameters": [128], "static_shared": 512, "max_threads": 384}]',168,0,'["wgmma is \"serialized\"\u000a"]',1700000000);
CREATE TABLE controls ( id INTEGER PRIMARY KEY, path TEXT NOT NULL, digest TEXT NOT NULL, name TEXT NOT NULL, gpu TEXT NOT NULL, revision INTEGER NOT NULL, stored_at INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE (path, digest));
INSERT INTO "controls" VALUES(1,'/project/controls.json','5e5fbf8b2105e97e80ad17d9d85a76a6','linear','NVIDIA H200',1,1700000000,'{"format": 1}');
CREATE TABLE cubins (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
INSERT INTO "cubins" VALUES('4d499b1547ef84f92274995a39f15bad',X'454C4600636F6465');
CREATE TABLE trials ( id INTEGER PRIMARY KEY, gpu TEXT NOT NULL, conditions TEXT NOT NULL, op TEXT NOT NULL, shape TEXT NOT NULL, code TEXT NOT NULL, launch TEXT NOT NULL, kernel TEXT NOT NULL, params TEXT NOT NULL, flags TEXT NOT NULL, outcome TEXT NOT NULL, detail TEXT, samples_ns TEXT NOT NULL, used_at INTEGER NOT NULL, UNIQUE (code, launch, gpu, conditions, op, shape));
INSERT INTO "trials" VALUES(1,'NVIDIA H200','cache=cold','gemm','m=1','0123456789abcdef0123456789abcdef','52d135f1a4606743f4fe15d8a86bcb84','mine','BM=1','','ok',NULL,'[1500, 1498, "9223372036854775807"]',1700000000);
CREATE INDEX builds_by_job ON builds (job);
CREATE INDEX trials_by_subject ON trials (op, kernel, gpu, conditions, shape);
COMMIT;
