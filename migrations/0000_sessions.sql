CREATE TABLE countersign.deliveries (
  id text PRIMARY KEY,
  seq bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  repository_id bigint NOT NULL,
  thread integer NOT NULL,
  trigger text,
  attempts integer NOT NULL DEFAULT 0,
  due_at timestamptz DEFAULT now(),
  received_at timestamptz NOT NULL DEFAULT now()
);
--> statement-breakpoint
CREATE INDEX deliveries_unhandled ON countersign.deliveries (repository_id, thread, seq) WHERE due_at IS NOT NULL;
--> statement-breakpoint
CREATE TABLE countersign.sessions (
  id text PRIMARY KEY,
  repository text NOT NULL,
  length integer NOT NULL DEFAULT 0,
  wake_at timestamptz,
  failures integer NOT NULL DEFAULT 0,
  epoch integer NOT NULL DEFAULT 0,
  leased_until timestamptz,
  created_at timestamptz NOT NULL DEFAULT now()
);
--> statement-breakpoint
CREATE INDEX sessions_waking ON countersign.sessions (wake_at) WHERE wake_at IS NOT NULL;
--> statement-breakpoint
CREATE TABLE countersign.threads (
  repository_id bigint NOT NULL,
  number integer NOT NULL,
  session text NOT NULL REFERENCES countersign.sessions ON DELETE CASCADE,
  PRIMARY KEY (repository_id, number)
);
--> statement-breakpoint
CREATE TABLE countersign.inbox (
  repository_id bigint NOT NULL,
  key text NOT NULL,
  seq bigint GENERATED ALWAYS AS IDENTITY,
  session text NOT NULL REFERENCES countersign.sessions ON DELETE CASCADE,
  request text NOT NULL,
  settled_at timestamptz,
  PRIMARY KEY (repository_id, key)
);
--> statement-breakpoint
CREATE INDEX inbox_pending ON countersign.inbox (session, seq) WHERE settled_at IS NULL;
--> statement-breakpoint
CREATE TABLE countersign.entries (
  session text NOT NULL REFERENCES countersign.sessions ON DELETE CASCADE,
  position integer NOT NULL,
  entry text NOT NULL,
  PRIMARY KEY (session, position)
);
--> statement-breakpoint
CREATE TABLE countersign.blobs (
  session text NOT NULL REFERENCES countersign.sessions ON DELETE CASCADE,
  name text NOT NULL,
  bytes bytea NOT NULL,
  PRIMARY KEY (session, name)
);
