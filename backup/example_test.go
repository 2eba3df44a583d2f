package backup_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/backup/s3"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

func ExampleStart() {
	rt, err := savepoint.Open(context.Background(), savepoint.Config{Dir: "saves", Profile: savepoint.Schema{gold}})
	if err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()

	place, err := s3.New("s3://my-bucket/my-game", s3.Options{}) // or backup.Folder("/mnt/backups")
	if err != nil {
		log.Fatal(err)
	}
	schedule, err := backup.Start(rt, place, backup.Options{Every: 15 * time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	registry.MustRegister(schedule.Collector())
}

func ExampleRecover() {
	ctx, place := context.Background(), backup.Folder("/mnt/backups")
	all, err := backup.List(ctx, place)
	if err != nil || len(all) == 0 {
		log.Fatal("no backups: ", err)
	}
	until, err := backup.Recover(ctx, place, all[0].ID, folder.New("saves"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("repeat the erasures since", until)
}
