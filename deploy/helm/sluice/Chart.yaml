apiVersion: v2
name: sluice
description: A sluice master and its workers
type: application
version: 0.1.0
appVersion: 0.1.0
