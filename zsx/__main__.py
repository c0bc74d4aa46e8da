from zsx.cli import main

main()
