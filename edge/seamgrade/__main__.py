from seamgrade.cli import main

main(prog_name="seamgrade")
