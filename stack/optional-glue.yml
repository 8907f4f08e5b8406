# Lake Formation can refuse to create a database, which would fail the whole stack. This is merged into glue.yml.
Conditions:
  MakesGlueDatabases: !Equals ['createGlueDatabases=${param:createGlueDatabases, true}', createGlueDatabases=true]
Resources:
  IcebergDatabase: { Condition: MakesGlueDatabases }
  DeltaDatabase: { Condition: MakesGlueDatabases }
  HudiDatabase: { Condition: MakesGlueDatabases }
