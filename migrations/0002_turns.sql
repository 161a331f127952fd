ALTER TABLE countersign.sessions
  ADD COLUMN repository_id bigint GENERATED ALWAYS AS ((repository::json ->> 'id')::bigint) STORED,
  ADD COLUMN installation bigint GENERATED ALWAYS AS ((repository::json ->> 'installation')::bigint) STORED,
  ADD COLUMN working boolean NOT NULL DEFAULT false,
  ADD COLUMN served_at timestamptz,
  ADD COLUMN resuming boolean NOT NULL DEFAULT false,
  ADD COLUMN urgent boolean NOT NULL DEFAULT false;
--> statement-breakpoint
CREATE INDEX sessions_line ON countersign.sessions (repository_id, resuming DESC, wake_at) WHERE wake_at IS NOT NULL;
--> statement-breakpoint
CREATE INDEX sessions_served ON countersign.sessions (repository_id, served_at);
--> statement-breakpoint
CREATE INDEX sessions_working ON countersign.sessions (installation) WHERE working;
--> statement-breakpoint
CREATE INDEX sessions_urgent ON countersign.sessions (wake_at) WHERE urgent;
--> statement-breakpoint
ALTER TABLE countersign.deliveries ADD COLUMN urgent boolean NOT NULL DEFAULT false;
--> statement-breakpoint
CREATE INDEX deliveries_line ON countersign.deliveries (repository_id, seq) WHERE due_at IS NOT NULL;
--> statement-breakpoint
CREATE INDEX deliveries_urgent ON countersign.deliveries (repository_id, seq) WHERE urgent AND due_at IS NOT NULL;
