CREATE TABLE countersign.runs (
  session text NOT NULL REFERENCES countersign.sessions ON DELETE CASCADE,
  position integer NOT NULL,
  run text NOT NULL,
  repository_id bigint NOT NULL,
  repository text NOT NULL,
  installation bigint,
  thread integer,
  intent text,
  title text NOT NULL,
  state text NOT NULL,
  started_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL,
  ended_at timestamptz,
  steps integer NOT NULL,
  cost double precision NOT NULL,
  unpriced boolean NOT NULL,
  asks text NOT NULL,
  withholds boolean NOT NULL,
  confidential boolean NOT NULL,
  PRIMARY KEY (session, position)
);
--> statement-breakpoint
CREATE INDEX runs_newest ON countersign.runs (started_at);
--> statement-breakpoint
CREATE INDEX runs_waiting ON countersign.runs (started_at) WHERE state = 'waiting';
--> statement-breakpoint
CREATE TABLE countersign.spend (
  day date NOT NULL,
  session text NOT NULL,
  repository_id bigint NOT NULL,
  repository text NOT NULL,
  installation bigint,
  cost double precision NOT NULL,
  PRIMARY KEY (day, session)
);
--> statement-breakpoint
ALTER TABLE countersign.entries ADD COLUMN masked text;
--> statement-breakpoint
ALTER TABLE countersign.sessions ADD COLUMN summarised boolean NOT NULL DEFAULT false;
--> statement-breakpoint
ALTER TABLE countersign.sessions ALTER COLUMN summarised SET DEFAULT true;
