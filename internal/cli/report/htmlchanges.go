package report

import "holdfast/internal/core/finding"

// changeCard is one change on the page, with all of its losses and gains.
type changeCard struct {
	*change
	Open   bool
	Facts  []field
	Lost   table
	Mend   mend
	Tables []table
}

func newChangeCard(given *finding.RunChange) changeCard {
	c := changeCard{change: layOut(given, len(given.Lost))}
	c.Facts, c.Mend = c.facts(), changeMend(c.change)
	c.Lost = table{Title: "Lost", Columns: []string{"Who lost what", "Particulars"}}
	for _, row := range given.Lost {
		c.Lost.add(rowOf(row), cell{row.LostInFull(), "main"}, cell{particulars(row), ""})
	}
	gained := table{Title: "Gained", Note: finding.Count(len(given.Gained), "row"), Columns: []string{"Who gained what"}}
	for _, row := range given.Gained {
		gained.add(rowOf(row), cell{row.Gained(), "main"})
	}
	c.Tables = withRows(gained, evidenceTable(c.Notice.Finding))
	return c
}

// rowOf lets a row be found by the principal, by the resource or group that was changed, and by the workloads that
// run as the principal.
func rowOf(a finding.Access) tableRow {
	return tableRow{Holder: string(a.Holder), Of: append(holderNames{string(a.Of)}, a.Workloads...)}
}
