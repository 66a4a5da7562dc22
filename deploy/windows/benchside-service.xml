<!-- For WinSW, saved beside this file as benchside-service.exe. See docs/deployment.md. -->
<service>
  <id>benchside</id>
  <name>Benchside</name>
  <description>Records lab instruments.</description>

  <executable>%BASE%\venv\Scripts\python.exe</executable>
  <arguments>-P -m benchside.cli serve --log logs\benchside.log</arguments>
  <workingdirectory>C:\Benchside</workingdirectory>
  <env name="NUMBA_CACHE_DIR" value="C:\Benchside\cache"/>

  <!-- Not the default, LocalSystem: a configuration can name code to run. -->
  <serviceaccount>
    <!-- WinSW 2 reads the first two, and WinSW 3 the third. -->
    <domain>NT AUTHORITY</domain>
    <user>LocalService</user>
    <username>NT AUTHORITY\LocalService</username>
  </serviceaccount>

  <startmode>Automatic</startmode>
  <onfailure action="restart" delay="5 sec"/>

  <!-- WinSW stops a process with Ctrl-C, which seals the run. If it began with the children, it
       would send one for each and then kill them, and the run would wait for the next start. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>60 sec</stoptimeout>
  <!-- With WinSW 3, Windows also waits for the sealing when it shuts down. -->
  <preshutdown>true</preshutdown>

  <!-- WinSW's own log, and errors that the daemon prints. -->
  <logpath>C:\Benchside\logs</logpath>
  <log mode="roll-by-size">
    <sizeThreshold>10240</sizeThreshold>
    <keepFiles>5</keepFiles>
  </log>
</service>
