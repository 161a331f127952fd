ALTER TABLE countersign.runs ADD COLUMN verdict text;
--> statement-breakpoint
CREATE INDEX runs_without_verdict ON countersign.runs (session) WHERE verdict IS NULL;
--> statement-breakpoint
ALTER TABLE countersign.spend ADD COLUMN unpriced boolean NOT NULL DEFAULT false;
--> statement-breakpoint
INSERT INTO countersign.spend (day, session, repository_id, repository, installation, cost, unpriced)
SELECT DISTINCT ON (1, 2) (updated_at AT TIME ZONE 'UTC')::date, session, repository_id, repository, installation, 0, true
FROM countersign.runs WHERE unpriced
ON CONFLICT (day, session) DO UPDATE SET unpriced = true;
