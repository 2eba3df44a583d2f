// Package storagetest checks a storage.Store against its contract.
//
// It sees a store only through its interfaces, so it cannot cut the power or
// damage a record: a store needs tests of its own for those.
package storagetest

import (
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Run checks a store, and each optional interface that it implements. newStore
// returns an empty store that is not yet open, in a place of its own.
func Run(t *testing.T, newStore func(t *testing.T) storage.Store) {
	for _, check := range []struct {
		name string
		run  func(*subject)
	}{
		{"EmptyStoreHasNothing", emptyStoreHasNothing},
		{"RecordsOfAnySizeComeBack", recordsOfAnySizeComeBack},
		{"PeekGivesTheStart", peekGivesTheStart},
		{"KeysAreKeptApart", keysAreKeptApart},
		{"ListIsWholeAndCanBeLeft", listIsWholeAndCanBeLeft},
		{"DataThatWasReadNeverChanges", dataThatWasReadNeverChanges},
		{"NamespacesAreKeptApart", namespacesAreKeptApart},
		{"ReadOnlyWritesNothing", readOnlyWritesNothing},
		{"RecordPastTheLimitIsNotRead", recordPastTheLimitIsNotRead},
		{"OpenContextBoundsOnlyTheOpening", openContextBoundsOnlyTheOpening},
		{"WrongBaseRefusesTheWholeCommitAlone", wrongBaseRefusesTheWholeCommitAlone},
		{"AnyVersionReplacesWhatIsThere", anyVersionReplacesWhatIsThere},
		{"DeletedRecordsStayGone", deletedRecordsStayGone},
		{"UnchangedPiecesAreKept", unchangedPiecesAreKept},
		{"SettleTellsWhatLanded", settleTellsWhatLanded},
		{"CancelledCommitSettlesTruthfully", cancelledCommitSettlesTruthfully},
		{"ConcurrentCommitsAllLand", concurrentCommitsAllLand},
		{"RandomCommitsMatchAModel", randomCommitsMatchAModel},
		{"MeasurerHasRoom", measurerHasRoom},
		{"PeopleAreKeptApart", peopleAreKeptApart},
		{"FirstCopyIsWhatReadGives", firstCopyIsWhatReadGives},
		{"ScrubKeepsLiveRecords", scrubKeepsLiveRecords},
		{"SnapshotHoldsOneInstant", snapshotHoldsOneInstant},
		{"StampsChangeWithTheirRecords", stampsChangeWithTheirRecords},
		{"LoadedRecordsAreLikeAnyOthers", loadedRecordsAreLikeAnyOthers},
		{"OneWriterMakesNoConflict", oneWriterMakesNoConflict},
		{"OwnedWritesNeedAClaim", ownedWritesNeedAClaim},
		{"IndexFollowsTheCommitsThatLand", indexFollowsTheCommitsThatLand},
		{"IndexIsBuiltByMending", indexIsBuiltByMending},
		{"AnIndexThatWasDroppedTakesNoValueFromTheRecords", anIndexThatWasDroppedTakesNoValueFromTheRecords},
		{"CarriedValuesReplaceThoseOfTheRecords", carriedValuesReplaceThoseOfTheRecords},
		{"EntriesGoStaleAndKeepTheirValues", entriesGoStaleAndKeepTheirValues},
		{"SkippedEntriesWaitForTheNextOpen", skippedEntriesWaitForTheNextOpen},
		{"AnIndexFollowsAVersionThatFalls", anIndexFollowsAVersionThatFalls},
		{"IndexesOrderAsAModelDoes", indexesOrderAsAModelDoes},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(open(t, newStore(t))) })
	}
}
