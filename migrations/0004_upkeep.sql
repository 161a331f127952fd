CREATE TABLE countersign.chores (
  name text PRIMARY KEY,
  turn integer NOT NULL DEFAULT 0,
  held_until timestamptz,
  began_at timestamptz,
  note text
);
--> statement-breakpoint
CREATE TABLE countersign.failed_deliveries (
  guid text PRIMARY KEY,
  attempt text NOT NULL,
  failed_at timestamptz NOT NULL,
  tries integer NOT NULL DEFAULT 0,
  due_at timestamptz DEFAULT now()
);
--> statement-breakpoint
CREATE INDEX failed_deliveries_due ON countersign.failed_deliveries (failed_at) WHERE due_at IS NOT NULL;
--> statement-breakpoint
CREATE TABLE countersign.uninstalls (
  id text PRIMARY KEY,
  installation bigint NOT NULL,
  whole boolean NOT NULL,
  repositories text NOT NULL,
  received_at timestamptz NOT NULL DEFAULT now()
);
--> statement-breakpoint
CREATE TABLE countersign.removed_repositories (
  id bigint NOT NULL,
  name text NOT NULL,
  removed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (id, name)
);
--> statement-breakpoint
CREATE TABLE countersign.deployment (
  one boolean PRIMARY KEY DEFAULT true CHECK (one),
  id text NOT NULL
);
--> statement-breakpoint
CREATE INDEX IF NOT EXISTS inbox_session ON countersign.inbox (session);
--> statement-breakpoint
CREATE INDEX IF NOT EXISTS threads_session ON countersign.threads (session);
