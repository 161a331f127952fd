CREATE TABLE countersign.holds (
  scope text NOT NULL,
  name text NOT NULL,
  until timestamptz NOT NULL,
  PRIMARY KEY (scope, name)
);
--> statement-breakpoint
CREATE TABLE countersign.uses (
  scope text NOT NULL,
  key text NOT NULL,
  at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (scope, key)
);
--> statement-breakpoint
CREATE INDEX uses_newest ON countersign.uses (scope, at);
--> statement-breakpoint
CREATE INDEX spend_by_installation ON countersign.spend (installation, day);
--> statement-breakpoint
CREATE INDEX spend_by_repository ON countersign.spend (repository_id, day);
