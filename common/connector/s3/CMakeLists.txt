sluice_module(s3 USES io LINKS arrow)
