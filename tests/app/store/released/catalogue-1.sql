BEGIN TRANSACTION;
CREATE TABLE aliases (
        name TEXT NOT NULL, alias TEXT NOT NULL, version INTEGER NOT NULL,
        PRIMARY KEY (name, alias), FOREIGN KEY (name, version) REFERENCES versions
    );
INSERT INTO "aliases" VALUES('churn','live',1);
INSERT INTO "aliases" VALUES('churn','Live',1);
CREATE TABLE jobs (
        id TEXT PRIMARY KEY, worker TEXT NOT NULL, state TEXT NOT NULL, progress REAL NOT NULL,
        model TEXT, error TEXT
    );
INSERT INTO "jobs" VALUES('2c2a173724dc5f44382367a6','9343-2300501208c92c17','succeeded',1.0,'size@1',NULL);
CREATE TABLE loose_files (file TEXT PRIMARY KEY, worker TEXT NOT NULL);
CREATE TABLE names (name TEXT PRIMARY KEY, last_version INTEGER NOT NULL);
INSERT INTO "names" VALUES('churn',2);
INSERT INTO "names" VALUES('size',1);
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO "revision" VALUES(6);
CREATE TABLE versions (
        name TEXT NOT NULL, version INTEGER NOT NULL, file TEXT NOT NULL UNIQUE,
        file_bytes INTEGER NOT NULL, has_sample INTEGER NOT NULL,
        created TEXT NOT NULL, outline TEXT NOT NULL,
        PRIMARY KEY (name, version)
    );
INSERT INTO "versions" VALUES('churn',1,'506dd092dd1c0ffcde7d951a8e7f7da1',3195,1,'2027-01-04T18:09:04+00:00','{"algorithm":"random_forest","task":"classification","target":"Churn","n_rows":24,"oob":{"n_rows":17,"baseline":0.5294117647058824,"accuracy":0.9411764705882353,"coverage":0.7083333333333334}}');
INSERT INTO "versions" VALUES('size',1,'9caf747ec7cb99f646b257403899dc53',5404,1,'2027-01-04T18:09:04+00:00','{"algorithm":"random_forest","task":"regression","target":"GRÖSSE","n_rows":24,"oob":{"n_rows":17,"baseline":10.87909331149783,"rmse":3.0061212061196656,"r2":0.9236467423876975,"coverage":0.7083333333333334}}');
COMMIT;
PRAGMA user_version = 1;
