-- Counts the roles that got one policy back at least twice after losing it. It runs in the corpus's folder, and
-- names only the members that it needs, so that DuckDB converts no others.
SET autoinstall_known_extensions = false;

WITH calls AS (
    SELECT unnest(Records, recursive := true)
    FROM read_json('**/*.json.gz', format = 'newline_delimited', columns = {
        Records: 'STRUCT(eventTime VARCHAR, eventName VARCHAR, errorCode VARCHAR, recipientAccountId VARCHAR,
                         requestParameters STRUCT(roleName VARCHAR, policyArn VARCHAR))[]'
    })
), edges AS (
    SELECT recipientAccountId, roleName, string_agg(eventName[1], '' ORDER BY eventTime) AS story
    FROM calls
    WHERE errorCode IS NULL AND eventName IN ('AttachRolePolicy', 'DetachRolePolicy')
    GROUP BY recipientAccountId, roleName, policyArn
)
SELECT count(DISTINCT (recipientAccountId, roleName)) FROM edges WHERE story LIKE '%DA%DA%';
