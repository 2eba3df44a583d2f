package workload

// Backups is a recovery, a first backup, and another after 1% of the accounts have changed.
const Backups Measure = "backups"

// The figures of Backups.
const (
	RecoveryTime     Figure = "recovery_ms"
	RecoveryMemory   Figure = "recovery_memory_mib"
	BackupTime       Figure = "backup_ms"
	BackupMemory     Figure = "backup_memory_mib"
	NextBackupTime   Figure = "next_backup_ms"
	NextBackupMemory Figure = "next_backup_memory_mib"
	NextBackupShare  Figure = "next_backup_time_percent"
	NextBackupUpload Figure = "next_backup_upload_percent"
)

// backupRow bounds the times by those of the first release's "savepoint copy", in
// milliseconds: out of the store into a folder, and from a folder into the store.
func backupRow(name string, postgres bool, copyOut, copyIn float64) Row {
	return Row{
		Name: name, Measure: Backups, Postgres: postgres, Content: Random, Players: 100_000, Size: 4 * kib,
		AtMost: map[Figure]float64{
			BackupTime: copyOut, RecoveryTime: copyIn, BackupMemory: 256, RecoveryMemory: 256, NextBackupShare: 20, NextBackupUpload: 3,
		},
	}
}
